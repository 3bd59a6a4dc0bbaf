// A MinIO server on loopback that lasts as long as a test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { lancedb, peers, run, succeeded } from './peers.mjs';

export const BUCKET = 'my-bucket';
export const TABLE = `s3://${BUCKET}/tables/events.lance`;
const ROOT_KEYS = { aws_access_key_id: 'example', aws_secret_access_key: 'example-secret' };
const REGION = 'us-east-1';

/** Storage options as arguments of the tiltyard command. */
export const asFlags = (options) => Object.entries(options).flatMap(([key, value]) => ['--storage-option', `${key}=${value}`]);

/** Storage options as `AWS_*` variables. */
export const asVariables = (options) => Object.fromEntries(
  Object.entries(options).map(([key, value]) => [`AWS_${key.replace(/^aws_/, '').toUpperCase()}`, value]));

/** The statements of the policy in the manual, as far as the one with this `Sid`. */
export function documentedPolicy(last) {
  const page = fs.readFileSync(new URL('../../../docs/credentials.md', import.meta.url), 'utf8');
  const policy = JSON.parse(page.match(/```json\n(.*?)```/s)[1]);
  return { ...policy, Statement: policy.Statement.slice(0, policy.Statement.findIndex(({ Sid }) => Sid === last) + 1) };
}

export const connectOnS3 = (storageOptions) => lancedb.connect(path.dirname(TABLE), { storageOptions });
/** A Lance 13 handle on the latest version of `TABLE`. */
export const openOnS3 = async (options) => (await connectOnS3(options)).openTable(path.basename(TABLE, '.lance'));

// Neither a proxy nor the user's own AWS settings may lead a test elsewhere.
for (const name of Object.keys(process.env)) {
  if (/^AWS_(?!EC2_METADATA_DISABLED)|_proxy$/i.test(name)) delete process.env[name];
}

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Makes a self-signed certificate where MinIO looks for one, and gives its path. */
function makeCertificate(folder) {
  const certificate = path.join(folder, 'public.crt');
  succeeded(run('openssl', [
    'req', '-x509', '-nodes', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-days', '1',
    '-subj', '/CN=localhost', '-addext', `subjectAltName=DNS:localhost,DNS:${BUCKET}.localhost`,
    '-keyout', path.join(folder, 'private.key'), '-out', certificate,
  ]));
  return certificate;
}

function ready(server) {
  let output = '';
  return new Promise((resolve, reject) => {
    for (const stream of [server.stdout, server.stderr]) {
      stream.on('data', (text) => (output += text).includes('API: ') && resolve());
    }
    server.on('error', reject).on('close', () => reject(new Error(`MinIO ended: ${output}`)));
  });
}

export class Minio {
  /** It has one empty bucket. With `tls`, it answers as localhost and as the bucket's own host. */
  static async start(test, { tls = false } = {}) {
    for (let tries = 1; ; tries++) {
      try {
        return await Minio.#startOnce(test, tls);
      } catch (error) {
        // Another test may take the port before MinIO does.
        if (tries === 3 || !error.message.includes('already in use')) throw error;
      }
    }
  }

  static async #startOnce(test, tls) {
    const minio = new Minio();
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tiltyard-minio-'));
    fs.mkdirSync(path.join(folder, 'drive', BUCKET), { recursive: true });
    minio.port = await freePort();
    minio.endpoint = tls ? `https://localhost:${minio.port}` : `http://127.0.0.1:${minio.port}`;
    minio.options = { ...ROOT_KEYS, aws_region: REGION, aws_endpoint: minio.endpoint };
    Object.assign(minio.options, tls ? { aws_ca_bundle: makeCertificate(folder) } : { allow_http: 'true' });

    const env = {
      HOME: folder, MINIO_UPDATE: 'off', MINIO_BROWSER: 'off', MINIO_DOMAIN: 'localhost',
      MINIO_ROOT_USER: ROOT_KEYS.aws_access_key_id, MINIO_ROOT_PASSWORD: ROOT_KEYS.aws_secret_access_key,
    };
    const args = ['server', path.join(folder, 'drive'), '--certs-dir', folder, '--address', `127.0.0.1:${minio.port}`];
    const server = spawn(path.join(peers, 'minio', 'bin', 'minio'), args, { env });
    test.after(async () => {
      if (server.kill('SIGKILL')) await once(server, 'close');
      fs.rmSync(folder, { recursive: true, force: true });
    });
    await ready(server);
    return minio;
  }

  /** Copies a local folder to an s3:// location. */
  upload(folder, location) {
    const files = fs.readdirSync(folder, { recursive: true }).filter((name) => fs.statSync(path.join(folder, name)).isFile());
    const uploads = files.flatMap((name) => ['-T', path.join(folder, name), `${location.replace('s3:/', this.endpoint)}/${name}`]);
    this.#signed('s3', ['-H', 'x-amz-content-sha256: UNSIGNED-PAYLOAD', ...uploads]);
  }

  /** Storage options with temporary keys that allow only what the IAM `policy` does. */
  optionsLimitedTo(policy) {
    const form = new URLSearchParams({ Action: 'AssumeRole', Version: '2011-06-15', Policy: JSON.stringify(policy) });
    const reply = this.#signed('sts', ['--data', `${form}`, `${this.endpoint}/`]);
    const field = (name) => reply.match(`<${name}>(.*?)<`)[1];
    return {
      ...this.options,
      aws_access_key_id: field('AccessKeyId'),
      aws_secret_access_key: field('SecretAccessKey'),
      aws_session_token: field('SessionToken'),
    };
  }

  #signed(service, args) {
    const keys = Object.values(ROOT_KEYS).join(':');
    return succeeded(run('curl', ['-q', '-sS', '--fail-with-body', '--fail-early', '--aws-sigv4', `aws:amz:${REGION}:${service}`, '-u', keys, ...args]));
  }
}
