// Runs a program under fault_shim.cpp, which describes the settings.
import path from 'node:path';
import { binary } from './peers.mjs';

/** The options of such a run. */
export function shimmed({ kinds = '', within = '', first = 0, last = 0, errno = 0 } = {}) {
  const shim = path.join(path.dirname(binary), 'libfault_shim.so');
  const faults = { FAULT_KINDS: kinds, FAULT_PATH: within, FAULT_FIRST: first, FAULT_LAST: last, FAULT_ERRNO: errno };
  return { env: { ...process.env, LD_PRELOAD: shim, ...faults } };
}
