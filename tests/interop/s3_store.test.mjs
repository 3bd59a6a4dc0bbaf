// The S3 store against a real server.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { BUCKET, Minio, TABLE, asFlags, asVariables } from './support/minio.mjs';
import { binary, run, succeeded, tiltyard } from './support/peers.mjs';

function checkContract(options) {
  const env = { ...asVariables(options), TILTYARD_TEST_S3: `s3://${BUCKET}/scratch` };
  const output = succeeded(run(path.join(path.dirname(binary), 'io_test'), ['--gtest_filter=StoreContract.*'], { env }));
  assert.match(output, /OK \] StoreContract\.\w+\/s3/);
}

test('on MinIO over TLS', async (t) => {
  const { options } = await Minio.start(t, { tls: true });

  await t.test('the store keeps its contract, with the bucket in the path', () => checkContract(options));

  await t.test('the store keeps its contract, with the bucket in the host', () => {
    checkContract({ ...options, aws_virtual_hosted_style_request: 'true' });
  });

  const refusal = (changes) => {
    const { status, stdout, stderr } = tiltyard('show', ...asFlags({ ...options, ...changes }), TABLE);
    assert.equal(status, 1);
    return stdout + stderr;
  };

  await t.test('a certificate of an unknown CA, or for another name, is refused', () => {
    assert.match(refusal({ aws_ca_bundle: '' }), /certificate/);
    assert.match(refusal({ aws_endpoint: options.aws_endpoint.replace('localhost', '127.0.0.1') }), /subject name/);
  });

  await t.test('a wrong secret is explained but not shown', () => {
    const output = refusal({ aws_secret_access_key: 'hush-hush' });
    assert.match(output, /SignatureDoesNotMatch/);
    assert.doesNotMatch(output, /hush/);
  });

  await t.test('the demo passes its own check', () => {
    succeeded(tiltyard('demo', ...asFlags(options), TABLE));
  });
});
