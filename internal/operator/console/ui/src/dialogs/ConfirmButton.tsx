import type { ComponentChildren } from 'preact';
import type { Values } from '../format';
import { openDialog } from '../overlays';
import { Button, type ButtonKind } from '../parts/Button';
import { useMay } from '../session';
import type { Role } from '../types';
import { Dialog, type Result } from './Dialog';

interface Props {
  label: string;
  title?: string;
  kind?: ButtonKind;
  /** The least role that is shown the button. */
  needs: Role;
  isDangerous?: boolean;
  onConfirm: (values: Values) => Promise<Result>;
  children: ComponentChildren;
}

/** A button whose dialog needs nothing from the service first. The children are that dialog's. */
export function ConfirmButton({ label, title = label, kind, needs, isDangerous, onConfirm, children }: Props) {
  const dialog = (
    <Dialog title={title} verb={label} isDangerous={isDangerous} onSubmit={onConfirm}>
      {children}
    </Dialog>
  );
  return useMay(needs) ? (
    <Button kind={kind} onClick={() => openDialog(dialog)}>
      {label}
    </Button>
  ) : null;
}
