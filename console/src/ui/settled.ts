import { useEffect, useState } from "react";

/** `value`, once it has stopped changing. */
export function useSettled<Value>(value: Value, ms = 200) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}
