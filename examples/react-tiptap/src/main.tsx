import { connect } from 'coslate';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './app';
import { WORKSPACE } from './document';
import './style.css';

const root = createRoot(document.body.appendChild(document.createElement('div')));

// A STAND-IN for your session: the address says who is signed in.
const user = new URLSearchParams(location.search).get('user');

async function signIn(): Promise<{ url: string; token: string }> {
  const response = await fetch(`/api/token${location.search}`);
  if (!response.ok) throw new Error(`Signing in failed with the status ${response.status}.`);
  return response.json();
}

if (user) {
  try {
    // One replica serves the whole page. It calls `token` again whenever it reconnects, as when a JWT has expired.
    const { url } = await signIn();
    const me = await connect({ url, workspace: WORKSPACE, token: async () => (await signIn()).token });
    addEventListener('beforeunload', (event) => me.hasUnsaved && event.preventDefault());
    root.render(
      <StrictMode>
        <App me={me} />
      </StrictMode>,
    );
  } catch (error) {
    root.render(<p role="alert">{String(error)}</p>);
  }
} else {
  root.render(
    <p>
      Sign in as <a href="?user=ann">Ann Lee</a> or <a href="?user=olena">Олена Коваль</a>. This stands in for your own
      sign-in.
    </p>,
  );
}
