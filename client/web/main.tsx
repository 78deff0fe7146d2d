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
import { render } from 'preact';
import { Gate } from './entry/gate.js';
import { useRoute } from './entry/route.js';
import { lazy } from './ui/lazy.js';
import { Notices } from './ui/notices.js';
import { applyTheme } from './ui/theme.js';

const Home = lazy(async () => (await import('./entry/home.js')).Home);

function App() {
  const route = useRoute();
  return (
    <>
      {route.workspace ? <Gate key={`${route.workspace}/${route.member}/${route.token}`} route={route} /> : <Home />}
      <Notices />
    </>
  );
}

applyTheme();
render(<App />, document.getElementById('app') ?? document.body);
// Browsers allow a service worker only on HTTPS and localhost. Without one, the page needs its server to open.
navigator.serviceWorker?.register('./service-worker.js').catch(() => {});
