data = get_option('datadir')
install_data('completions/paddock.bash', install_dir: data / 'bash-completion/completions', rename: 'paddock')
install_data('completions/_paddock', install_dir: data / 'zsh/site-functions')
install_data('completions/paddock.fish', install_dir: data / 'fish/vendor_completions.d')
