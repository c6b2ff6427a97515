// A form and its fields.
import { Search } from "lucide-react";
import type { ReactNode } from "react";

export function Field({ label, children }: { label: string; children: ReactNode }) {
  return (
    <label className="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export function Form({
  onSubmit,
  ...rest
}: {
  onSubmit: () => void;
  className?: string;
  children: ReactNode;
}) {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
      {...rest}
    />
  );
}

export function Choice({
  options,
  onChange,
  ...rest
}: {
  options: Record<string, string> | string[];
  value: string;
  onChange: (value: string) => void;
  "aria-label"?: string;
}) {
  const entries = Array.isArray(options) ? options.map((name) => [name, name]) : Object.entries(options);
  return (
    <select onChange={(event) => onChange(event.target.value)} {...rest}>
      {entries.map(([value, title]) => (
        <option key={value} value={value}>
          {title}
        </option>
      ))}
    </select>
  );
}

export function SearchBox({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (value: string) => void;
}) {
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        data-main-field
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}
