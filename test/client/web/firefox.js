import { firefox } from 'playwright-core';
import { program } from '../../server/cluster/services.mjs';

/** Tests reach their servers by a loopback address, so without name lookups the browser can reach nothing else. */
const QUIET = {
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.prefetch-next': false,
  'dom.push.connection.enabled': false,
  'browser.region.update.enabled': false,
  'browser.topsites.contile.enabled': false,
  'app.normandy.enabled': false,
  'app.update.auto': false,
  'extensions.blocklist.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'messaging-system.rsexperimentloader.enabled': false,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
  'toolkit.telemetry.server': '',
};

/** Starts the stock Firefox that COSLATE_FIREFOX names, or Debian's, and drives it by WebDriver BiDi. */
export async function launchFirefox() {
  const browser = await firefox.launch({
    channel: 'moz-firefox',
    executablePath: process.env.COSLATE_FIREFOX || program('firefox-esr'),
    firefoxUserPrefs: QUIET,
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' },
  });
  // Playwright sets the colour scheme of every new context, by a command that Firefox 153 lacks. No option turns that off.
  const { _browserSession: session, _connection: connection } = browser._connection.toImpl(browser);
  const send = session.send.bind(session);
  session.send = async (method, input) => (method === 'emulation.setMediaFeaturesOverride' ? {} : send(method, input));
  // It also ignores a download that has no id, as that of a link to a blob has none.
  const { onmessage } = connection._transport;
  connection._transport.onmessage = (message) => {
    if (message.method?.startsWith('browsingContext.download')) message.params.download ??= message.params.url;
    onmessage(message);
  };
  return browser;
}
