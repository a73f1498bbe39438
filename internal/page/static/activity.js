import { ask } from './api.js';
import { askToUndo, changeBody, pictures, undoButtons } from './changes.js';
import { outputOf } from './output.js';
import { button, clock, count, day, explain, fill, h, moment, note, question, reconcile, showAfter, size } from './ui.js';

const CALLS = 500; // asked for at first, and more with each "Show older"
const STEPS = 3; // shown of a burst that is folded

/**
 * @param {Row} step
 * @param {string} who
 */
function showStep(step, who) {
	return showAfter(step.title, async () => {
		const output = step.session ? outputOf(step.session, 32000) : undefined;
		const change = step.change ? await changeBody(step.change).catch((error) => [note('warn', explain(error))]) : [];
		return {
			title: step.title, refresh: output?.refresh,
			body: [
				h('p', 'quiet', `${who}, ${moment(step.time)} `, badge(step)),
				step.caveat && note('warn', `Not everything can be undone: ${step.caveat}.`),
				step.command && h('pre', '', `$ ${step.command}`), output?.element,
				step.command && !output && !step.outcome && h('p', 'quiet', 'Its output went to the client whole, and is not kept.'),
				step.lines?.length && h('pre', 'paths', step.lines.join('\n')),
				...change,
			],
			buttons: step.change && !step.undone ? undoButtons(step.change) : [],
		};
	});
}

/** @param {Row} step */
const badge = ({ undone, outcome, failed }) => (undone || outcome) && h('span', failed && !undone ? 'badge bad' : 'badge', undone ? 'undone' : outcome);

/** @type {Set<string>} the bursts that the owner has unfolded, which stay so while they grow */
const unfolded = new Set();

/** @param {Burst} burst */
function burstCard(burst) {
	const { who, from, to, title, rows: steps, first_change } = burst;
	const rows = h('ul', 'rows');
	const toggle = button('', 'plain', () => {
		if (!unfolded.delete(who + from)) unfolded.add(who + from);
		showRows();
	});
	function showRows() {
		const all = unfolded.has(who + from);
		fill(toggle, all ? 'Show fewer' : `All ${count(steps.length, 'step')}`).ariaExpanded = String(all);
		fill(rows, ...steps.slice(0, all ? undefined : STEPS).map((step) => h('li', '',
			h('button', { className: 'split', onclick: () => showStep(step, who) },
				h('span', '', (step.change || !step.command) && step.title, step.command && h('code', 'clamp', `$ ${step.command}`)),
				badge(step)))));
	}
	showRows();
	const strip = pictures(burst.pictures);
	const pictured = steps.find((step) => step.change && step.change === burst.pictures?.[0]?.change);
	if (strip && pictured) strip.onclick = () => showStep(pictured, who);
	const buttons = [steps.length > STEPS && toggle, first_change && button('Go back to before', '', () => askToUndo(first_change, true), `Go back to before: ${title}`)];
	return h('section', 'card',
		h('div', '',
			h('small', '', h('b', '', who), ` · ${clock(from)}${clock(to) === clock(from) ? '' : ` to ${clock(to)}`} `,
				steps.length > STEPS && steps.some((step) => step.undone) && h('span', 'badge', first_change ? 'partly undone' : 'undone')),
			steps.length > STEPS && h('h3', '', title)),
		strip, rows,
		buttons.some(Boolean) && h('div', 'buttons', ...buttons));
}

/** @param {Trash} trash */
const amount = ({ bytes, partial }) => `${partial ? 'over ' : ''}${size(bytes)}`;

function askToEmpty() {
	return showAfter('Empty the trash?', async () => question({
		title: 'Empty the trash?', verb: 'Empty it for good',
		body: [h('p', '', `This frees ${amount(await ask('trash', {}))}. What was deleted can then never be brought back.`)],
		act: async () => ({ title: 'The trash is empty', body: [note('good', `Freed ${amount(await ask('empty-trash', {}))}.`)] }),
	}));
}

/** @returns {View} */
export function activityScreen() {
	let calls = CALLS;
	let shown = '';
	addEventListener('acted', () => { shown = ''; });
	const list = h('div', 'stack');
	const none = h('p', 'card empty', 'No client has done anything yet. Add one under Access; what it does shows here, and you can take it back.');
	const older = button('Show older', 'plain', () => {
		calls *= 2;
		dispatchEvent(new Event('acted'));
	});
	const end = h('p', 'heading', 'For what is older, run ', h('code', '', 'termux-mcp log -n 0'), '.');
	const trashSize = h('span', 'quiet', 'Measuring the trash…');
	const empty = Object.assign(button('Empty', 'risky', askToEmpty, 'Empty the trash'), { hidden: true });
	const trash = h('div', 'split trash', trashSize, empty);
	return {
		elements: [trash, none, list, older, end],
		async refresh({ revision }) {
			if (revision === shown) return;
			const { bursts, more, limited } = await ask('activity', { calls });
			shown = revision;
			const withDays = (bursts ?? []).flatMap((burst, i, all) => (day(burst.to) === day(all[i - 1]?.to ?? '') ? [burst] : [day(burst.to), burst]));
			reconcile(list, withDays, (item) => (typeof item === 'string' ? h('h2', 'heading', item) : burstCard(item)));
			none.hidden = Boolean(bursts?.length);
			older.hidden = !more || limited;
			end.hidden = !more || !limited;
			// Measuring a large trash takes seconds, so nothing waits for it.
			ask('trash', {}).then((measured) => {
				empty.hidden = !measured.bytes;
				fill(trashSize, measured.bytes ? `The trash holds ${amount(measured)}` : 'The trash is empty');
			}, () => fill(trashSize, 'The trash could not be measured'));
		},
	};
}
