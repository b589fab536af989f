/** Remembers a function's result for as long as its argument lives. */
export const weakMemo = <Key extends object, A>(compute: (key: Key) => A): ((key: Key) => A) => {
  const results = new WeakMap<Key, A>()
  return (key) => {
    const known = results.get(key)
    if (known !== undefined || results.has(key)) return known as A
    const result = compute(key)
    results.set(key, result)
    return result
  }
}
