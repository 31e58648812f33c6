// Long arrays travel as the base64 of their little-endian bytes.

export function unpack(text, Type) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Type(bytes.buffer);
}

// A level's clusters, by falling size. `of` is each item's place among them.
export function unpackLevel(level, columns, of) {
  const [ids, colors] = [unpack(columns.ids, Int32Array), unpack(columns.colors, Uint8Array)];
  const sizes = new Uint32Array(ids.length);
  for (let row = 0; row < of.length; row++) sizes[of[row]]++;
  const hidden = unpack(columns.hidden, Uint8Array);
  const cluster = (place) => ({
    level,
    id: ids[place],
    name: columns.names[ids[place]] ?? null,
    size: sizes[place],
    color: `rgb(${colors.subarray(3 * place, 3 * place + 3)})`,
    hidden: hidden[place] > 0,
    keywords: columns.keywords[place] ?? [],
  });
  return { ids, colors, sizes, hidden, of, cluster };
}
