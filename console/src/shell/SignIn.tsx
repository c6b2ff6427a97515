import { useState } from "react";

import { hasStatus, readSession, writeSession, type Session } from "../api/client";
import { Field, Form } from "../ui/forms";
import { Problem } from "../ui/parts";

/** Starts the page afresh, so that nothing read with the old session stays. */
export function switchSession(session: Session) {
  writeSession(session);
  location.reload();
}

export function SessionForm({ action, showsSpace }: { action: string; showsSpace?: boolean }) {
  const [session, setSession] = useState(readSession);
  const bind = (name: keyof Session) => ({
    value: session[name],
    onChange: (event: { target: HTMLInputElement }) => setSession({ ...session, [name]: event.target.value }),
  });
  return (
    <Form className="stack" onSubmit={() => switchSession({ ...session, key: session.key.trim() })}>
      <Field label="API key">
        <input type="password" autoComplete="current-password" autoFocus {...bind("key")} />
      </Field>
      <details open={showsSpace || Boolean(session.space || session.user)}>
        <summary>Look into another space</summary>
        <div className="stack">
          <Field label="Space">
            <input placeholder="The key's own" {...bind("space")} />
          </Field>
          <Field label="A token's user">
            <input placeholder="None" {...bind("user")} />
          </Field>
        </div>
      </details>
      <button className="primary">{action}</button>
    </Form>
  );
}

export function SignIn({ refusal }: { refusal: Error | null }) {
  // The server's words for a 401 are about headers, which nobody types here.
  const reason = hasStatus(refusal, 401) ? "the key is mistyped, revoked or expired." : refusal?.message;
  return (
    <main className="sign-in">
      <div className="card stack">
        <img src="console/icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Respool</h1>
        <p className="muted">
          Use the server&apos;s <code>RESPOOL_API_KEY</code>, or a key from <code>respool keys create</code>.
          It is kept in this tab only.
        </p>
        {Object.values(readSession()).some(Boolean) && (
          <Problem error={new Error(`That was refused: ${reason}`)} />
        )}
        <SessionForm action="Sign in" />
      </div>
    </main>
  );
}
