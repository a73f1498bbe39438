// What one change did, and taking changes back.
import { ask, thumbnail } from './api.js';
import { button, count, explain, fill, h, note, question, showAfter } from './ui.js';

/** @type {WeakMap<Element, () => Promise<unknown>>} */
const loaders = new WeakMap();
/** @type {Promise<unknown>} */
let loading = Promise.resolve(); // one at a time, which leaves the browser's connections free for a button

const inView = new IntersectionObserver((entries) => {
	for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
		inView.unobserve(target);
		loading = loading.then(() => target.isConnected && loaders.get(target)?.());
	}
}, { rootMargin: '100px' });

/** @param {Picture} picture */
function tile(picture) {
	const { name } = picture;
	const element = h('li', { title: name });
	loaders.set(element, async () => {
		const blob = await thumbnail(picture).catch(() => null);
		if (!blob?.size) return fill(element, name);
		const src = URL.createObjectURL(blob);
		return fill(element, h('img', { src, alt: name, onload: () => URL.revokeObjectURL(src) }));
	});
	inView.observe(element);
	return element;
}

/** @param {Picture[] | null} list */
export const pictures = (list) => list?.length && h('ul', { className: 'pictures', ariaLabel: 'Pictures as they were' }, ...list.map(tile));

/** @param {string} text */
function diff(text) {
	/** @type {Record<string, string>} */
	const tones = { '+': 'good', '-': 'bad', ' ': '' };
	const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
	return h('pre', { className: 'diff', role: 'group', ariaLabel: 'Lines removed and added' },
		...lines.map((line) => h('span', tones[line.charAt(0)] ?? 'quiet', line.replace(/^@@ \S+ \+(\d+).*/, 'Line $1'))));
}

/** @param {Group[] | null} list */
const groups = (list) => (list ?? []).map(({ title, lines, more }) => h('section', 'stack',
	h('h3', '', `${title} (${(lines.length + more).toLocaleString('en')})`),
	h('pre', 'paths', lines.toSorted().join('\n'), more && h('span', 'quiet', `\nand ${more.toLocaleString('en')} more`))));

/**
 * What a change did, for a sheet.
 * @param {string} id
 */
export async function changeBody(id) {
	const change = await ask('change', { id });
	return [
		pictures(change.pictures),
		...(change.diffs ?? []).map((d) => h('section', 'stack', h('h3', '', d.path), diff(d.text))),
		...groups(change.groups),
	];
}

/**
 * Previews an undo, and does it after a yes.
 * @param {string} id
 * @param {boolean} since also take back every later change
 */
export function askToUndo(id, since) {
	const title = since ? 'Go back to before this?' : 'Undo this change?';
	/**
	 * @param {string} [news] why the question is asked again
	 * @returns {Promise<import('./ui.js').Sheet>}
	 */
	async function preview(news) {
		const plan = await ask('undo', { id, since, dry_run: true });
		const force = plan.conflict;
		return question({
			title, verb: force ? 'Undo anyway' : since ? 'Go back' : 'Undo', safe: !force,
			body: [
				news && note('warn', news),
				since && h('p', '', `This takes back ${count(plan.changes, 'change')}: this one, and all that any client or you made later.`),
				force && note('warn', 'Some of this has changed since, or cannot come back. If you undo anyway, the rest comes back, and what it replaces goes to the trash.'),
				...groups(plan.groups),
				h('p', 'quiet', 'You can undo this too.'),
			],
			async act() {
				const done = await ask('undo', { id, since, force, newest: plan.newest });
				if (done.stale) return preview('Something has changed since you looked, so nothing was done. This is what it would do now.');
				const summary = `Took back ${count(done.changes, 'change')}. Activity lists this too, so you can undo it.`;
				return { title: since ? 'Went back' : 'Undone', close: 'Done', body: [note('good', summary), ...groups(done.groups), done.note && h('p', 'quiet', explain(done.note))] };
			},
		});
	}
	return showAfter(title, preview);
}

/** @param {string} id */
export const undoButtons = (id) => [button('Go back to here', '', () => askToUndo(id, true)), button('Undo', 'primary', () => askToUndo(id, false))];
