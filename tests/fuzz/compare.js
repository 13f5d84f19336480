// usage: node compare.js H1_TELL COUNT [CORPUS]
//
// Compares our HTTP/1.1 parser with Node's, llhttp, on COUNT generated cases and on the corpus of the target `http`.
// Either may refuse a message. But one that neither refuses must have the same head, body and end for both; and
// Node must read what we write anew as we do.
'use strict';
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { HTTPParser, methods } = require('node:_http_common');

// Generating. The choices repeat from run to run.

let state = 9112;
function below(n) {
  state = (Math.imul(state, 1103515245) + 12345) >>> 0;
  return (state >>> 8) % n;
}
const any = (...choices) => choices[below(choices.length)];
const mostly = (usual, ...odd) => (below(12) > 0 ? usual : any(...odd));
const some = (most, make) => Array.from({ length: below(most + 1) }, make).join('');

const eol = () => (below(150) > 0 ? '\r\n' : any('\n', '\r', '\r\r\n', ' \r\n', '\r\n ', '\r\n\t'));
const space = () => mostly(' ', '', '\t', '  ', ' \t');
const field = (name, value) =>
  mostly(name, name.toLowerCase(), name.toUpperCase(), name.replace('-', '_'), `${name} `) +
  `:${space()}${value}${mostly('', ' ', '\t')}${eol()}`;
const data = () => some(3, () => any('x', 'data', '\r\n', '0\r\n\r\n', 'GET /hidden HTTP/1.1\r\nHost: h\r\n\r\n', '\0\xff'));
const number = (text) => mostly(text, `0${text}`, `+${text}`, `${text}, ${text}`, `0x${text}`, `${text} `, '0'.repeat(16) + text, '');

const extraField = () =>
  below(3) > 0
    ? field(any('Accept', 'X-A', "!#$%&'*+.^`|~"), any('', 'a', 'a: b', 'a\tb', '"\\"', 'caf\xe9'))
    : field(...any(
        ['Connection', any('close', 'keep-alive', 'Upgrade', 'a, close', 'Content-Length', 'Transfer-Encoding')],
        ['Proxy-Connection', 'close'],
        ['Upgrade', any('websocket', 'h2c', 'other')],
        ['TE', any('trailers', 'gzip')],
        ['Expect', '100-continue'],
        ['Content-Length', any('0', '1')],
        ['Transfer-Encoding', any('chunked', 'identity', '')],
      ));

function chunk(bytes) {
  const extension = mostly('', ';', ';a', ';a=b', ' ;a', ';a="b;\\""', ';a="', '; a', ';a\nb');
  return number(bytes.length.toString(16)) + extension + eol() + (bytes && bytes + eol());
}

// The field that frames a body, and the body.
function framed() {
  const body = data();
  const coding = mostly('chunked', 'Chunked', 'gzip, chunked', 'chunked, gzip', ',chunked', 'chunked,', 'chunked;a');
  return any(
    () => ['', mostly('', body)],
    () => [field('Content-Length', number(`${body.length}`)), body],
    () => [field('Transfer-Encoding', coding), some(2, () => chunk(`-${data()}`)) + chunk('') + some(1, extraField) + eol()],
  )();
}

function message(kind) {
  const version = mostly('HTTP/1.1', 'HTTP/1.0', 'HTTP/1.0', 'HTTP/1.2', 'http/1.1', 'HTTP/2.0');
  const [framing, body] = framed();
  const start =
    kind === 'q'
      ? `${mostly(any('GET', 'POST', 'PUT', 'DELETE', 'HEAD', 'OPTIONS'), 'CONNECT', 'M-SEARCH', 'get', 'OTHER', 'PRI')} ` +
        `${mostly('/a?b=c', '*', 'http://h/a', 'http://h', 'http://h?a', 'http://o/', '//a', '/\xe9', '/a b', '/#')} ` +
        version + eol() + mostly(field('Host', 'h'), '')
      : `${version} ${mostly('200', '100', '101', '103', '199', '204', '205', '304', '999', '20', '2000')}` +
        mostly(' OK', '', ' ', '\tOK', ' \xe9') + eol();
  return mostly('', '\r\n', '\n') + start + some(2, extraField) + framing + some(1, extraField) + eol() + body;
}

function generate() {
  const kind = any('q', 'q', 'q', 'r', 'r', 'h');
  const text = message(kind) + some(2, () => message(kind));
  const at = below(text.length);
  return kind + mostly(text, text.slice(0, at) + text.slice(at + 1), text.slice(0, at) + String.fromCharCode(below(256)) + text.slice(at));
}

// Reading.

// As Node's server and client use the parser. The text is cut on both sides of each byte that we take for a message's
// last, so a message's `end` equals ours only if it ends at that very byte.
function readWithNode(kind, ours) {
  const parser = new HTTPParser();
  const bytes = Buffer.from(ours.text, 'latin1');
  const theirs = { messages: [], fault: '' };
  const latest = () => theirs.messages.at(-1);
  let fields = [], url = '', fed = 0;

  parser.initialize(kind === 'q' ? HTTPParser.REQUEST : HTTPParser.RESPONSE, {}, 1 << 20);
  parser[HTTPParser.kOnHeaders] = (more, part) => {
    fields.push(...more);
    url += part;
  };
  parser[HTTPParser.kOnHeadersComplete] = (major, minor, headers, method, target, status = 0, reason, upgrade) => {
    theirs.messages.push({ method: methods[method] ?? '', target: target ?? url, status, headers: headers ?? fields, body: '', end: 0 });
    [fields, url] = [[], ''];
    theirs.upgraded = upgrade;
    return status === 101 && upgrade ? 2 : kind === 'h' && status >= 200 ? 1 : 0;
  };
  parser[HTTPParser.kOnBody] = (piece) => void (latest().body += piece.toString('latin1'));
  parser[HTTPParser.kOnMessageComplete] = () => {
    Object.assign(latest(), { end: fed, trailers: fields });
    [fields, url] = [[], ''];
  };

  for (const cut of [...ours.messages.flatMap((m) => (m.end ? [m.end - 1, m.end] : [])), bytes.length]) {
    if (cut <= fed || theirs.fault) continue;
    const piece = bytes.subarray(fed, cut);
    fed = cut;
    const result = parser.execute(piece);
    theirs.fault = result instanceof Error ? result.reason ?? result.code : theirs.upgraded && latest().end ? 'an upgrade' : '';
  }
  if (!theirs.fault) parser.finish();
  parser.close();
  return theirs;
}

// Comparing.

const HOP_FIELDS = /^(connection|keep.alive|proxy.connection|upgrade|transfer.encoding|http2.settings|te|content-length)$/i;

// We take out what belongs to one connection, and keep a request's host apart.
function comparable(m, kind) {
  const pairs = (list = []) => list.flatMap((name, i) => (i % 2 || HOP_FIELDS.test(name) ? [] : [[name, list[i + 1]]]));
  const isHost = ([name]) => kind === 'q' && /^host$/i.test(name);
  const host = m.host ?? pairs(m.headers).find(isHost)?.[1] ?? '';
  const origin = ['http://', 'https://'].map((scheme) => scheme + host).find((o) => m.target.startsWith(o));
  return JSON.stringify({
    line: [m.method, origin ? m.target.slice(origin.length) || '/' : m.target, m.status, host],
    headers: pairs(m.headers).filter((pair) => !isHost(pair)),
    // After a 101, we pass the connection's bytes on as the body.
    rest: m.status === 101 ? null : [m.end, m.body, pairs(m.trailers)],
  });
}

// llhttp takes such a response to run to the end of the connection. RFC 9110, 5.6.3, makes the tab white space.
const TAB_AFTER_CHUNKED = /\ntransfer-encoding:[ \t]*chunked *\t/i;

const counts = { agreed: 0, anew: 0, explained: 0, disagreed: 0, onlyWe: new Map(), onlyNode: new Map(), anewRefused: new Map() };
const note = (map, why) => map.set(why, (map.get(why) ?? 0) + 1);

function compare(kind, ours, isAnew) {
  const theirs = readWithNode(kind, ours);

  for (let i = 0; i < ours.messages.length || (ours.fault && i === ours.messages.length); i++) {
    const [our, their] = [ours.messages[i], theirs.messages[i]];
    if (!our?.end && !their?.end) return;
    if (!our?.end && ours.fault) return note(counts.onlyWe, ours.fault.replace(/the header \S+/, 'a header'));
    if (!their?.end && theirs.fault) return note(isAnew ? counts.anewRefused : counts.onlyNode, theirs.fault);
    if (!isAnew && TAB_AFTER_CHUNKED.test(ours.text.slice(0, our.end || undefined))) return void counts.explained++;
    if (!their || comparable(our, kind) !== comparable(their, kind)) {
      if (counts.disagreed++ < 10) console.error(JSON.stringify({ text: ours.text, our, their }));
      return;
    }
    counts[isAnew ? 'anew' : 'agreed']++;
  }
}

function compareAll(program, cases) {
  const lengthOf = (text) => Buffer.from(text.length.toString(16).padStart(8, '0'), 'hex');
  const input = Buffer.concat(cases.flatMap((text) => [lengthOf(text), Buffer.from(text, 'latin1')]));
  const lines = execFileSync(program, { input, maxBuffer: 1 << 28, encoding: 'latin1' }).split('\n');

  cases.forEach((text, i) => JSON.parse(lines[i]).forEach((ours, n) => compare(text[0], ours, n === 1)));
}

const [program, count, corpus] = process.argv.slice(2);
const found = (corpus ? fs.readdirSync(corpus) : [])
  .map((name) => fs.readFileSync(path.join(corpus, name), 'latin1'))
  .filter((input) => /^[qrh]/.test(input))
  .map((input) => input[0] + input.slice(2));

compareAll(program, found);
for (let left = Number(count); left > 0; left -= 5000) compareAll(program, Array.from({ length: Math.min(left, 5000) }, generate));

console.log(`llhttp ${process.versions.llhttp}, on ${found.length} cases of the corpus and ${count} generated ones:`);
console.log(`  ${counts.agreed} messages read alike, ${counts.anew} again as we write them, and ${counts.disagreed} differently`);
console.log(`  ${counts.explained} left out for a tab after "chunked", which llhttp misreads`);
for (const [title, map] of [['Only we refuse', counts.onlyWe], ['Only Node refuses', counts.onlyNode], ['As we write them, Node refuses', counts.anewRefused]]) {
  console.log(`  ${title}:`);
  for (const [why, n] of [...map].sort((a, b) => b[1] - a[1])) console.log(`${String(n).padStart(10)}  ${why}`);
}
process.exitCode = counts.disagreed > 0 || counts.agreed === 0 ? 1 : 0;
