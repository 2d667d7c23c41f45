import { useEffect, useState } from 'preact/hooks';
import { ApiError, get, messageOf } from '../api';
import { useEvent } from '../hooks';
import { Session } from '../session';
import type { Operator } from '../types';
import { Frame } from './Frame';
import { SignIn } from './SignIn';

/** Shows nothing until the daemon has said who is signed in. */
export function App() {
  const [operator, setOperator] = useState<Operator | null>();
  const [problem, setProblem] = useState('');
  useEvent('signedout', () => setOperator(null));
  useEffect(() => {
    get<Operator>('session').then(setOperator, (error) => {
      const isSignedOut = error instanceof ApiError && error.status === 401;
      setProblem(isSignedOut ? '' : messageOf(error));
      setOperator(null);
    });
  }, []);
  if (operator === undefined) return null;
  if (operator === null) return <SignIn firstProblem={problem} onSignedIn={setOperator} />;
  return (
    <Session.Provider value={operator}>
      <Frame />
    </Session.Provider>
  );
}
