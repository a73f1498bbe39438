import { ask } from './api.js';
import { explain, fill, h } from './ui.js';

/**
 * The end of a command's output. It scrolls from the bottom, so it follows by itself.
 * @param {string} id
 * @param {number} bytes of each stream
 */
export function outputOf(id, bytes) {
	const text = h('span', 'quiet', 'Reading its output…');
	const element = h('pre', { className: 'tail', tabIndex: 0, role: 'group', ariaLabel: 'Output' }, text);
	let last = '';
	async function refresh() {
		const output = await ask('output', { id, bytes }).catch(explain);
		if (JSON.stringify(output) === last) return;
		last = JSON.stringify(output);
		if (typeof output === 'string') return void fill(element, h('span', 'quiet', output));
		const { stdout, stderr, cut, running } = output;
		fill(element, h('span', '',
			cut && h('span', 'quiet', `… “termux-mcp output ${id}” shows the start.\n`),
			stdout,
			stderr && h('span', 'quiet', `${stdout && '\n'}Errors and messages:\n`),
			stderr,
			!stdout && !stderr && h('span', 'quiet', running ? 'No output yet.' : 'It printed nothing.')));
	}
	refresh();
	return { element, refresh };
}
