import { ask } from './api.js';
import { askToUndo, changeBody, pictures, undoButtons } from './changes.js';
import { outputOf } from './output.js';
import { button, clock, day, explain, fill, h, moment, note, question, reconcile, showAfter, size } from './ui.js';

const CALLS = 500; // asked for at first, and more with each "Show older"
const FOLDED_ROWS = 3;

/**
 * @param {Row} row
 * @param {string} who
 */
function showRow(row, who) {
	return showAfter(row.title, async () => {
		const output = row.session ? outputOf(row.session, 32000) : undefined;
		const change = row.change ? await changeBody(row.change).catch((error) => [note('warn', explain(error))]) : [];
		return {
			title: row.title, refresh: output?.refresh,
			body: [
				h('p', 'quiet', `${who}, ${moment(row.time)} `, badge(row)),
				row.caveat && note('warn', `Not everything can be undone: ${row.caveat}.`),
				row.command && h('pre', '', `$ ${row.command}`), output?.element,
				row.command && !output && /^(exit|$)/.test(row.outcome ?? '') && h('p', 'quiet', 'Its output went to the client whole, and is not kept.'),
				row.lines?.length && h('pre', 'paths', row.lines.join('\n')),
				...change,
			],
			buttons: row.change && !row.undone ? undoButtons(row.change) : [],
		};
	});
}

/** @param {Row} row */
const badge = ({ undone, outcome, failed }) => (undone || outcome) && h('span', failed && !undone ? 'badge bad' : 'badge', undone ? 'undone' : outcome);

/** @type {Set<string>} the bursts that the owner has unfolded, which stay so while they grow */
const unfolded = new Set();

/** @param {Burst} burst */
function burstCard(burst) {
	const { who, from, to, title, rows, first_change, changes } = burst;
	const list = h('ul', 'rows');
	// A folded burst shows its latest call, and then prefers what can be undone, so that later commands do not hide a deletion.
	const chosen = [...new Set([rows[0], ...rows.filter((row) => row.change && !row.undone), ...rows])].slice(0, FOLDED_ROWS);
	const highlights = rows.filter((row) => chosen.includes(row));
	const toggle = button('', 'plain', () => {
		if (!unfolded.delete(who + from)) unfolded.add(who + from);
		fillList();
	});
	function fillList() {
		const all = unfolded.has(who + from);
		fill(toggle, all ? 'Show fewer' : `Show all ${rows.length}`).ariaExpanded = String(all);
		fill(list, ...(all ? rows : highlights).map((row) => h('li', '',
			h('button', { className: 'split', onclick: () => showRow(row, who) },
				h('span', '', (row.change || !row.command) && row.title, row.command && h('code', 'clamp', `$ ${row.command}`)),
				badge(row)))));
	}
	fillList();
	const strip = pictures(burst.pictures);
	const pictured = rows.find((row) => row.change && row.change === burst.pictures?.[0]?.change);
	if (strip && pictured) strip.onclick = () => showRow(pictured, who);
	const takeBack = changes > 1 ? 'Go back to before' : 'Undo';
	const buttons = [rows.length > FOLDED_ROWS && toggle, changes && button(takeBack, changes > 1 ? '' : 'primary', () => askToUndo(first_change, changes > 1), `${takeBack}: ${title}`)];
	return h('section', 'card',
		h('div', '',
			h('small', '', h('b', '', who), ` · ${clock(from)}${clock(to) === clock(from) ? '' : ` to ${clock(to)}`} `,
				rows.length > FOLDED_ROWS && rows.some((row) => row.undone) && h('span', 'badge', first_change ? 'partly undone' : 'undone')),
			rows.length > FOLDED_ROWS && h('h3', '', title)),
		strip, list,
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
