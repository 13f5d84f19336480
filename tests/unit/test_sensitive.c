#include "rows.h"

#include "policy/sensitive.h"

#define RANDOM "q7Zp2LmX9vB4tR8wK1yN6cF3"
#define VENDORS "ghp_" RANDOM

/* `secrets` lists what is found in the whole file, each followed by "|". */
static const struct row {
    const char *title, *text, *secrets;
    enum suspicion suspicion;
} rows[] = {
    { "by name", "API_KEY=abc\nclientSecret=def\nDB_PASS=1234\nSMTP_PASSWORD=/x", "abc|def|1234|/x|",
      SUSPECT_SETTINGS },
    { "ordinary settings", "PORT=3000\nNODE_ENV=production\nTOKENIZER=bert\nAUTHOR=me\nMAX_TOKEN=4096", "",
      SUSPECT_SETTINGS },
    { "about a secret",
      "TOKEN_TTL=1h\nKEY_FILE=k\nAUTH=true\nSSL_KEY=/etc/ssl/a.key\nAUTH_URL=https://a.example/", "",
      SUSPECT_SETTINGS },
    { "public keys and names", "STRIPE_PUBLISHABLE_KEY=" RANDOM "\nCLIENT_ID=" RANDOM, "", SUSPECT_SETTINGS },
    { "but no public secret", "NEXT_PUBLIC_SECRET=abc\nPUBLIC_KEY=" VENDORS, "abc|" VENDORS "|",
      SUSPECT_SETTINGS },
    { "stock values", "A_KEY=your-key-here\nB_KEY=<key>\nC_KEY=\nD_KEY=${OTHER}\nE_KEY=$OTHER", "",
      SUSPECT_SETTINGS },
    { "a password with a dollar", "PASSWORD=$ecret", "$ecret|", SUSPECT_SETTINGS },
    { "by looks", "A=" RANDOM "==\nB=0123456789abcdef0123456789abcdef\nC=Bearer " VENDORS,
      RANDOM "==|0123456789abcdef0123456789abcdef|" VENDORS "|", SUSPECT_SETTINGS },
    { "long but not random",
      "A=/home/User/project2/some/longer/"
      "directory\nB=claude-3-5-sonnet-20241022-latest\nC=123e4567-e89b-12d3-a456-426614174000",
      "", SUSPECT_SETTINGS },
    { "a URL's password", "DB=postgres://app:p%40w@db.example:5432/app\nR=redis://:pw@r.example", "p%40w|pw|",
      SUSPECT_SETTINGS },
    { "one that is not escaped", "DB=mysql://app:a/b#c@d@db.example/app", "a/b#c@d|", SUSPECT_SETTINGS },
    { "a token as a URL's user",
      "A=https://" VENDORS ":x-oauth-basic@a.example\nB=https://" RANDOM
      ":@a.example/\nC=https://me:@a.example",
      VENDORS "|x-oauth-basic|" RANDOM "|", SUSPECT_SETTINGS },
    { "an @ in a path", "A=https://a.example:8443/@scope/x\nB=ssh://git@a.example/x", "", SUSPECT_SETTINGS },
    { "a query, a path and a connection string",
      "A=https://a.example/?v=1&api_key=abc&x=2\nB=https://a.example/hook/" RANDOM
      "\nC=Server=s;Password=pw;",
      "abc|" RANDOM "|pw|", SUSPECT_SETTINGS },
    { "any scheme, under any name",
      "A=\"Authorization: Splunk 1b2c-3d\"\nAUTH_HEADER=\"Authorization: Basic dTpw\"\n"
      "C='Authorization: Bearer $(gh auth token)'\nD='Authorization: Bearer `cat f`'",
      "1b2c-3d|dTpw|", SUSPECT_SETTINGS },
    { "a scheme after =, or with a digit", "A='Authorization=Splunk 1b-2c'\nB='Authorization: OAuth2 3d-4e'",
      "1b-2c|3d-4e|", SUSPECT_SETTINGS },
    { "a scheme with a hyphen, or none",
      "A='Authorization:Api-Key 1b2c'\nB='authorization=abc def'\nC_HEADER='Bearer "
      "Xq3vT9mB2kLw8ZpR4nYc7HsD'\n"
      "D_HEADER=X-Api-Key",
      "1b2c|abc|Xq3vT9mB2kLw8ZpR4nYc7HsD|", SUSPECT_SETTINGS },
    { "a header",
      "A=\"Authorization: basic dTpw\"\nB=\"Authorization=Bearer abc\"\nC=authorization=Basic%20def\n"
      "D='{\"Authorization\": \"token ghi\"}'\nE=\"Authorization: Bearer ${T}\"\nF=\"the key: in a drawer\"",
      "dTpw|abc|def|ghi|", SUSPECT_SETTINGS },
    { "loopback URLs",
      "A=postgres://u:pw@localhost/a\nB=redis://:" RANDOM "@127.0.0.1:1\nC=amqp://u:pw@[::1]/", "",
      SUSPECT_SETTINGS },
    { "not quite loopback", "A=postgres://u:one@localhost.example/a\nB=pg://localhost:two@a.example",
      "one|two|", SUSPECT_SETTINGS },
    { "a loopback service's password",
      "DB_HOST=localhost\nDB_PASSWORD=" RANDOM
      "\nPGHOST=::1\nPGPASSWORD=b\nMAIL_HOST=a.example\nMAIL_PASSWORD=c",
      "c|", SUSPECT_SETTINGS },
    { "one that a loopback URL repeats", "POSTGRES_PASSWORD=pw\nDATABASE_URL=postgres://u:pw@localhost/a", "",
      SUSPECT_SETTINGS },
    { "unless another URL does too", "X_PASSWORD=pw\nA=pg://u:pw@localhost\nB=pg://u:pw@a.example", "pw|pw|",
      SUSPECT_SETTINGS },
    { "a vendor's token is never local",
      "HOST=localhost\nSECRET=a\nGH_URL=http://localhost\nGH_TOKEN=" VENDORS, "a|" VENDORS "|",
      SUSPECT_SETTINGS },
    { "in comments", "# OLD_TOKEN=abc\n# was " VENDORS "\n# plain words\nA=1 # " RANDOM,
      "abc|" VENDORS "|" RANDOM "|", SUSPECT_SETTINGS },
    { "a private key", "A=\"-----BEGIN PRIVATE KEY-----\nab\n\"", "-----BEGIN PRIVATE KEY-----\nab\n|",
      SUSPECT_TEMPLATE },
    { "a template", "A_KEY=abc\nB=pg://u:pw@a.example\nC=sk-xxxxxxxxxxxxxxxxxxxx\nD=" VENDORS, VENDORS "|",
      SUSPECT_TEMPLATE },
    { "a credential file", "password=changeme\nalways-auth=true\nurl=http://u:pw@localhost\ntoken=${T}",
      "changeme|pw|", SUSPECT_CREDENTIALS },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF out = BUF_INIT(MIB);
    struct fields all;
    struct error err;

    assert_int_equal(fields_parse(a, FIELDS_ENV, slice_of(row->text), &all, &err), 0);
    for (const struct field *f = all.all.items; f < all.all.items + all.all.len; f++)
        for (struct slice rest = slice_of(f->value), part;
             sensitive_next(&all, f, row->suspicion, &rest, &part);)
            buf_printf(&out, "%.*s|", SLICE_ARGS(part));
    assert_string_equal(buf_text(&out), row->secrets);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
