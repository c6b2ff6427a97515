import { X } from "lucide-react";
import { useEffect, useId, useRef, type ReactNode } from "react";

import { IconButton } from "./parts";

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ReactNode;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("textarea, input")?.focus();
  }, []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby={heading}>
      <header className="line">
        <h2 id={heading} className="grow">
          {title}
        </h2>
        <IconButton label="Close" Icon={X} onClick={() => dialog.current?.close()} />
      </header>
      <div className="stack">{children}</div>
    </dialog>
  );
}
