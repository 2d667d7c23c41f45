import { useEffect, useRef, useState } from 'preact/hooks';
import { get, messageOf, post } from '../api';
import { Button } from '../parts/Button';
import { Field } from '../parts/Field';
import type { Operator } from '../types';
import { Brand } from './Brand';

export function SignIn({ firstProblem, onSignedIn }: { firstProblem: string; onSignedIn: (operator: Operator) => void }) {
  const [problem, setProblem] = useState(firstProblem);
  const [signOnUrl, setSignOnUrl] = useState<string>();
  const token = useRef<HTMLInputElement>(null);
  useEffect(() => {
    token.current?.focus();
    get<{ single_sign_on?: string }>('session/ways').then(
      (ways) => setSignOnUrl(ways.single_sign_on),
      () => setSignOnUrl(undefined),
    );
  }, []);

  function signIn(event: Event) {
    event.preventDefault();
    post<Operator>('session', { token: token.current?.value.trim() }).then(onSignedIn, (error) => setProblem(messageOf(error)));
  }

  return (
    <main>
      <form class="card door" onSubmit={signIn}>
        <Brand />
        <h1>Sign in</h1>
        {signOnUrl && (
          <p>
            <Button kind="primary" onClick={() => location.assign(signOnUrl)}>
              Use single sign-on
            </Button>
          </p>
        )}
        <Field label="Operator token" hint="Yours from IPLOCK_ADMIN_TOKENS, or the one that iplock serve showed at its first start.">
          <input id="token" ref={token} type="password" required autocomplete="current-password" />
        </Field>
        <p class="problem" role="alert">
          {problem}
        </p>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
