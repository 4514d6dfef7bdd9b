// Reads what `wire.py` writes.

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  uint8: Uint8Array,
};

export function decode(buffer) {
  const messages = [];
  for (let start = 0; start < buffer.byteLength;) {
    const lengths = new DataView(buffer, start);
    const [total, head] = [lengths.getUint32(0, true), lengths.getUint32(4, true)];
    const body = start + 8 + head;
    const text = new TextDecoder().decode(new Uint8Array(buffer, start + 8, head));
    const withArrays = (_, value) => {
      if (!Array.isArray(value?.$array)) return value;
      const [kind, offset, count] = value.$array;
      return new ARRAYS[kind](buffer, body + offset, count);
    };
    messages.push(JSON.parse(text, withArrays));
    start += total;
  }
  return messages;
}

/** The numbers below `count` that pass the test, as `commands.Bits`. */
export function packed(count, test) {
  const bytes = new Uint8Array(Math.ceil(count / 8));
  for (let index = 0; index < count; index++)
    if (test(index)) bytes[index >> 3] |= 1 << (index & 7);
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export function unbase64(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return bytes;
}
