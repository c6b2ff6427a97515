import { useEffect } from "react";

/** Single keys that act wherever the focus is, unless it is in a field or a dialog. */
export function useKeys(actions: Record<string, (() => void) | undefined>) {
  useEffect(() => {
    function press(event: KeyboardEvent) {
      const action = actions[event.key];
      const isTyping =
        event.target instanceof Element && event.target.closest("textarea, select, input:not([type=range])");
      const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
      if (!action || isTyping || isTaken || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}
