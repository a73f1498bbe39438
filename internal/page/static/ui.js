// The parts that every screen is made of. Nothing here parses markup, so other people's text stays text.

/** @typedef {Node | string | false | 0 | null | undefined} Child */

/**
 * Spells out the characters that could hide or reorder text.
 * @param {string} text
 */
const visible = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => {
	const code = c.charCodeAt(0);
	return code < 256 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16).padStart(4, '0')}`;
});

/**
 * Replaces what an element holds. Falsy children are left out.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
	element.replaceChildren(...children.flatMap((child) => (typeof child === 'string' ? visible(child) : child || [])));
	return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties a string is the class
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
	const element = fill(document.createElement(tag), ...children);
	return Object.assign(element, typeof properties === 'string' ? { className: properties } : properties);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} text
 * @param {string} className
 * @param {() => unknown} onclick
 * @param {string | null} ariaLabel for a screen reader, where the text alone does not say what is meant
 */
export const button = (text, className, onclick, ariaLabel = null) => h('button', { className, onclick, ariaLabel }, text);

/**
 * @param {'' | 'good' | 'warn' | 'bad'} tone
 * @param {string} text
 */
export const note = (tone, text) => h('p', { className: `note ${tone}`, role: tone === 'bad' ? 'alert' : 'status' }, text);

/** @param {unknown} error */
export function explain(error) {
	const text = error instanceof Error ? error.message : String(error);
	return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<=[^.\n])$/gm, '.');
}

/** @type {WeakMap<Element, string>} */
const builtFrom = new WeakMap();

/**
 * Shows a list, and leaves alone the element of each item that has not changed, with its focus and its pictures.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {(item: Item) => Element} build
 */
export function reconcile(parent, items, build) {
	const old = new Map([...parent.children].map((element) => [builtFrom.get(element), element]));
	const wanted = items.map((item) => {
		const key = JSON.stringify(item);
		const element = old.get(key) ?? build(item);
		old.delete(key);
		builtFrom.set(element, key);
		return element;
	});
	for (const element of [...parent.children]) if (!wanted.includes(element)) element.remove();
	wanted.forEach((element, i) => parent.children[i] === element || parent.insertBefore(element, parent.children[i] ?? null));
}

const dialog = /** @type {HTMLDialogElement} */ (byId('sheet'));
dialog.onclick = (event) => event.target === dialog && !shown?.close && dialog.close(); // a stray tap loses no form or token

/**
 * A Sheet lies over the screen. close is the text of the button that closes it, and refresh is called with the screen's.
 * @typedef {{title: string, body: Child[], buttons?: Child[], close?: string, refresh?: () => Promise<void>}} Sheet
 */

/** @type {Sheet | undefined} */
let shown;

/** @param {Sheet} sheet */
export function show(sheet) {
	shown = sheet;
	const title = h('h2', { id: 'sheet-title', tabIndex: -1 }, sheet.title);
	const close = button(sheet.close ?? 'Close', 'plain', () => dialog.close());
	fill(dialog, title, h('div', 'stack', ...sheet.body), h('div', 'buttons', close, ...(sheet.buttons ?? [])));
	if (!dialog.open) dialog.showModal();
	title.focus();
}

export const refreshSheet = async () => dialog.open && shown?.refresh?.();

/**
 * Shows that work is under way, and then its sheet or its failure, unless the owner has moved on.
 * @param {string} title
 * @param {() => Promise<Sheet>} work
 * @param {Sheet} [back] where to go after a failure
 */
export async function showAfter(title, work, back) {
	const waiting = { title, body: [h('p', { className: 'empty', role: 'status' }, 'One moment…')] };
	show(waiting);
	const sheet = await work().catch((error) => ({
		title: 'That did not work', body: [note('bad', explain(error))],
		buttons: [back ? button('Back', 'primary', () => show(back)) : button('Try again', 'primary', () => showAfter(title, work))],
	}));
	if (shown === waiting && dialog.open) show(sheet);
	dispatchEvent(new Event('acted'));
}

/**
 * Every action says what it will do, waits for a yes, and then says what it did.
 * @param {{title: string, body: Child[], verb: string, safe?: boolean, act: () => Promise<Sheet>}} action
 * @returns {Sheet}
 */
export const question = ({ title, body, verb, safe, act }) => ({
	title, body, close: 'Cancel',
	// This button takes the place of the one that led here, so the second tap of a double tap is no yes.
	buttons: [h('button', { className: safe ? 'primary' : 'danger', onclick: (tap) => tap.detail < 2 && showAfter(title, act) }, verb)],
});

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} bytes */
export function size(bytes) {
	const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
	return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], { timeStyle: 'short' });

/** @param {string} time */
export function day(time) {
	const date = new Date(time);
	const days = Math.round((new Date(time).setHours(0, 0, 0, 0) - new Date().setHours(0, 0, 0, 0)) / 864e5);
	return ['Yesterday', 'Today', 'Tomorrow'][days + 1] ?? date.toLocaleDateString([], { dateStyle: 'medium' });
}

/** @param {string} time */
export const moment = (time) => `${day(time).replace(/^(Yest|To)/, (word) => word.toLowerCase())} at ${clock(time)}`;

/** @param {string} time */
export const since = (time) => `since ${day(time) === 'Today' ? clock(time) : moment(time)}`;
