import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Operator, Role } from './types';

const roles: Role[] = ['viewer', 'support', 'admin'];

export const Session = createContext<Operator>({ name: '', role: 'viewer' });

export function useMay(least: Role): boolean {
  const { role } = useContext(Session);
  return roles.indexOf(role) >= roles.indexOf(least);
}
