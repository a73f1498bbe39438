import { ask } from './api.js';
import { button, explain, fill, h, moment, note, question, reconcile, show, showAfter } from './ui.js';

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
const field = (label, control) => h('label', '', label, control);

/** @param {[value: string, text: string][]} options */
const choice = (options) => h('select', '', ...options.map(([value, text]) => h('option', { value }, text)));

/** @param {string} placeholder */
const typed = (placeholder) => ({ placeholder, autocapitalize: 'off', spellcheck: false });

/** @param {string} text */
function copyButton(text) {
	const copy = button('Copy', 'primary', () => navigator.clipboard.writeText(text).then(
		() => fill(copy, 'Copied'), () => fill(copy, 'Select the text to copy it')));
	copy.ariaLive = 'polite';
	return copy;
}

/**
 * @param {string} name
 * @param {string} token
 * @param {string[]} apps
 * @returns {import('./ui.js').Sheet}
 */
function newToken(name, token, apps) {
	const app = choice([['', 'Just the token'], ...apps.map((one) => /** @type {[string, string]} */ ([one, one]))]);
	const address = h('input', { ...typed('found by itself'), inputMode: 'url' });
	const addressField = field('Address, if it uses a tunnel or a VPN', address);
	const result = h('div', 'stack');
	async function update() {
		const request = { app: app.value, address: address.value.trim(), token };
		addressField.hidden = !request.app;
		const setup = request.app ? await ask('connect', request).catch(explain) : { text: token, advice: [] };
		if (request.app !== app.value) return;
		if (typeof setup === 'string') fill(result, note('bad', setup));
		else fill(result, h('pre', '', setup.text), h('div', 'buttons', copyButton(setup.text)), ...(setup.advice ?? []).map((line) => h('p', 'quiet', line)));
	}
	app.onchange = address.onchange = update;
	update();
	return {
		title: `${name} has a token`, close: 'Done',
		body: [note('warn', 'It is shown only this once, so copy it now.'), field('Text to paste into', app), addressField, result],
	};
}

/** @param {string[]} apps */
function addToken(apps) {
	const name = h('input', { ...typed('such as laptop'), maxLength: 40 });
	const scope = choice([['read', 'Read files in some folders'], ['write', 'Change files in some folders'], ['all', 'Everything, commands too']]);
	const folders = h('textarea', { ...typed('~/notes'), rows: 2 });
	const foldersField = field('Folders, one on each line', folders);
	const hours = choice([['0', 'Until I revoke it'], ['1', 'For an hour'], ['8', 'For 8 hours'], ['168', 'For a week'], ['720', 'For 30 days']]);
	scope.onchange = () => { foldersField.hidden = scope.value === 'all'; };

	async function preview() {
		const request = {
			name: name.value.trim(), everything: scope.value === 'all', read_only: scope.value === 'read', hours: Number(hours.value),
			folders: folders.value.split('\n').map((line) => line.trim()).filter(Boolean),
		};
		const { token, warnings } = await ask('add-token', { ...request, dry_run: true });
		const sheet = question({
			title: `Give ${token.name} a token?`, verb: 'Make the token', safe: true,
			body: [h('p', '', `It gives ${token.scope}, ${token.expires ? `until ${moment(token.expires)}` : 'until you revoke it'}.`),
				...(warnings ?? []).map((warning) => note('warn', warning))],
			act: async () => newToken(token.name, (await ask('add-token', request)).secret, apps),
		});
		return { ...sheet, buttons: [button('Back', 'plain', () => show(form)), ...(sheet.buttons ?? [])] };
	}
	/** @type {import('./ui.js').Sheet} */
	const form = {
		title: 'Add a client', close: 'Cancel',
		body: [field('Name', name), field('What it may do', scope), foldersField, field('How long', hours)],
		buttons: [button('Next', 'primary', () => showAfter('Add a client', preview, form))],
	};
	show(form);
}

/** @param {Token} token */
function tokenCard({ name, scope, last_used, expires, expired }) {
	const revoke = question({
		title: `Revoke ${name}?`, verb: 'Revoke',
		body: [h('p', '', `Its token stops working at once, and cannot be brought back. It gave ${scope}.`)],
		async act() {
			await ask('revoke', { name });
			return { title: `Revoked ${name}`, body: [note('good', 'Its token no longer works. Commands that it started run on; you can end them under Now.')] };
		},
	});
	return h('section', 'card', h('div', 'split',
		h('div', '',
			h('h3', '', name, ' ', expired && h('span', 'badge warn', 'expired')),
			h('p', '', scope.replace(/^./, (first) => first.toUpperCase())),
			h('small', '', last_used ? `Last used ${moment(last_used)}` : 'Never used'),
			expires && h('small', '', `${expired ? 'Ended' : 'Ends'} ${moment(expires)}`)),
		button('Revoke', 'risky', () => show(revoke), `Revoke ${name}`)));
}

/** @returns {View} */
export function accessScreen() {
	/** @type {string[]} */
	let apps = [];
	const list = h('div', 'stack');
	const none = h('p', 'card empty', 'No client has a token of its own. Give each one, so that you see who did what and can shut one out.');
	const own = h('p', 'heading', 'Your own token gives everything, and is not listed. To replace it, run ', h('code', '', 'termux-mcp token rotate'), '.');
	return {
		elements: [h('div', 'buttons', button('Add a client', 'primary', () => addToken(apps))), none, list, own],
		async refresh() {
			const access = await ask('access', {});
			apps = access.apps;
			none.hidden = Boolean(access.tokens?.length);
			reconcile(list, access.tokens ?? [], tokenCard);
		},
	};
}
