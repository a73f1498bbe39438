import { accessScreen } from './access.js';
import { activityScreen } from './activity.js';
import { ask } from './api.js';
import { nowScreen } from './now.js';
import { byId, explain, fill, h, refreshSheet } from './ui.js';

const POLL_MS = 1000;
const screens = { now: nowScreen(), activity: activityScreen(), access: accessScreen() };
const names = /** @type {(keyof typeof screens)[]} */ (Object.keys(screens));
let current = names.find((name) => name === sessionStorage.getItem('screen')) ?? 'now';

async function refresh() {
	const screen = screens[current];
	const [trouble, parent] = [byId('trouble'), byId('screen')];
	try {
		await Promise.all([ask('now', {}).then(screen.refresh), refreshSheet()]);
		if (screen === screens[current] && parent.firstChild !== screen.elements[0]) fill(parent, ...screen.elements);
		trouble.hidden = true;
	} catch (error) {
		if (trouble.textContent !== explain(error)) fill(trouble, explain(error));
		trouble.hidden = false;
	}
	parent.hidden = !trouble.hidden; // what it shows may no longer be true
}

let wake = () => {};
let woken = false;
function refreshSoon() {
	woken = true;
	wake();
}

/** @param {keyof typeof screens} name */
function open(name) {
	current = name;
	sessionStorage.setItem('screen', name);
	for (const other of names) byId(`tab-${other}`).ariaCurrent = other === name ? 'page' : null;
	fill(byId('title'), byId(`tab-${name}`).textContent);
	fill(byId('screen'), h('p', { className: 'empty', role: 'status' }, 'Loading…'));
	refreshSoon();
}

for (const name of names) byId(`tab-${name}`).onclick = () => open(name);
addEventListener('acted', refreshSoon);
document.addEventListener('visibilitychange', refreshSoon);
open(current);

// One refresh at a time, and none while the page is out of sight, to spare the battery.
for (;;) {
	woken = false;
	if (!document.hidden) await refresh();
	if (!woken) await new Promise((resolve) => { wake = () => resolve(null); setTimeout(wake, POLL_MS); });
}
