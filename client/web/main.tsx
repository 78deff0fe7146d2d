import './no-eval.js';
import '@fontsource-variable/inter/wght.css';
import '@fontsource-variable/source-serif-4/wght.css';
import '@fontsource-variable/source-serif-4/wght-italic.css';
import './styles/base.css';
import './styles/parts.css';
import './styles/shell.css';
import './styles/article.css';
import './styles/panel.css';
import './styles/views.css';
import './styles/board.css';
import './styles/happenings.css';
import './styles/team.css';
import { render } from 'preact';
import { Gate } from './entry/gate.js';
import { ignoreRepeatedPresses } from './ui/actions.js';
import { lazy } from './ui/fallbacks.js';
import { Notices } from './ui/notices.js';
import { applyTheme } from './ui/preferences.js';
import { useRoute } from './ui/route.js';

const Workspaces = lazy(async () => (await import('./entry/workspaces.js')).Workspaces);

function App() {
  const route = useRoute();
  return (
    <>
      {route.workspace ? (
        <Gate key={`${route.workspace}/${route.member}/${route.token}`} route={route} />
      ) : (
        <Workspaces />
      )}
      <Notices />
    </>
  );
}

applyTheme();
ignoreRepeatedPresses();
render(<App />, document.getElementById('app') ?? document.body);
// Browsers allow a service worker only on HTTPS and localhost. Without one, the page needs its server to open.
navigator.serviceWorker?.register('./service-worker.js').catch(() => {});
