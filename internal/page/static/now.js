import { ask } from './api.js';
import { outputOf } from './output.js';
import { button, count, h, note, question, reconcile, show, since, size } from './ui.js';

/** @param {{command: string}[] | null} commands */
const commandList = (commands) => commands?.length && h('ul', 'stack', ...commands.map((c) => h('li', '', h('pre', '', c.command))));

/** @param {Now} now */
function askToLock(now) {
	const running = [...(now.commands ?? []), ...(now.detached ?? [])];
	show(question({
		title: 'Lock every client out?', verb: 'Lock',
		body: [h('p', '', `Every call is refused until you unlock, even after a restart.${running.length ? ' This ends:' : ''}`), commandList(running)],
		async act() {
			const result = await ask('lock', {});
			const ended = [...(result.ended ?? []), ...(result.detached ?? [])];
			const text = `No client can do anything now.${ended.length ? ` Ended ${count(ended.length, 'command')}:` : ''}`;
			return { title: 'Locked', body: [note('good', text), commandList(ended)] };
		},
	}));
}

function askToUnlock() {
	show(question({
		title: 'Let clients in again?', verb: 'Unlock', safe: true,
		body: [h('p', '', 'Every client with a token can work again. To keep one out, first revoke its token under Access.')],
		async act() {
			await ask('unlock', {});
			return { title: 'Unlocked', body: [note('good', 'Clients can work again. What the lock ended stays ended.')] };
		},
	}));
}

/**
 * @param {string} id
 * @param {string} command
 * @param {string} consequence
 */
function endButton(id, command, consequence) {
	const action = question({
		title: 'End this?', verb: 'End it', body: [h('pre', '', command), h('p', '', consequence)],
		async act() {
			await ask('kill', { id });
			return { title: 'Ended', body: [h('pre', '', command), note('good', 'It no longer runs.')] };
		},
	});
	return button('End', 'risky', () => show(action), `End ${command}`);
}

/** @param {Daemon} daemon */
const daemonFacts = (daemon) => h('div', '',
	!daemon.port && note('warn', 'The daemon could not record its address. The disk may be full.'),
	daemon.port && h('small', '', `Version ${daemon.version}, running ${since(daemon.started)}`),
	...(daemon.port && daemon.addresses || []).map((a) => h('small', '', `${a.host}:${daemon.port} (${a.kind})`)));

/** @returns {View} */
export function nowScreen() {
	/** @type {Now} */
	let latest;
	/** @type {WeakMap<Element, () => Promise<void>>} */
	const refreshers = new WeakMap();
	const [state, memory, commands, detached] = [h('div', 'stack'), h('small', ''), h('div', 'stack'), h('div', 'stack')];

	/** @param {Pick<Now, 'daemons' | 'locked' | 'start' | 'warnings'>} now */
	function stateCard({ daemons, locked, start, warnings }) {
		const [tone, title] = locked ? ['bad', 'Locked'] : daemons?.length ? ['good', 'Open to your clients'] : ['', 'The daemon is stopped'];
		return h('section', 'card',
			h('h2', `state ${tone}`, title),
			locked && h('p', '', 'Every call is refused until you unlock.'),
			daemons?.length ? h('div', '', ...daemons.map(daemonFacts), memory) : h('p', 'quiet', 'No client can connect over the network. To start the daemon, run ', h('code', '', start), ' in Termux.'),
			...(warnings ?? []).map((warning) => note('warn', warning)),
			h('div', 'buttons', locked ? button('Unlock', 'primary', askToUnlock) : button('Stop everything and lock', 'risky', () => askToLock(latest))));
	}

	/** @param {Command} c */
	function commandCard(c) {
		const output = outputOf(c.service || c.id, 2000);
		const facts = [c.client, c.id ? since(c.started) : 'waits to be started', c.restarts && `restarted ${count(c.restarts, 'time')}`];
		const consequence = c.service ? 'The service ends for good, and is not started again.' : 'It ends with the programs that it waits for. Its output is kept.';
		const card = h('section', 'card',
			h('div', 'split',
				h('div', '', c.service && h('h3', '', `Service ${c.service}`), h('code', 'clamp', c.command), h('small', '', facts.filter(Boolean).join(' · '))),
				endButton(c.service || c.id, c.command, consequence)),
			output.element);
		refreshers.set(card, output.refresh);
		return card;
	}

	/** @param {Detached} d */
	const detachedCard = (d) => h('section', 'card', h('div', 'split',
		h('div', '', h('code', 'clamp', d.command), h('small', '', `process ${d.pid}`)),
		endButton(String(d.pid), d.command, 'A command started this, and left it running by itself.')));

	const idle = h('p', 'card empty', 'Nothing is running. A command shows here, with its output, as soon as a client starts one.');
	const detachedHeading = h('h2', 'heading', 'Left running by commands');
	return {
		elements: [state, h('h2', 'heading', 'Running'), idle, commands, detachedHeading, detached],
		async refresh(now) {
			latest = now;
			const { locked, start, warnings } = now;
			const bytes = (now.daemons ?? []).reduce((sum, daemon) => sum + daemon.memory, 0);
			memory.textContent = bytes ? `${size(bytes)} of memory` : '';
			reconcile(state, [{ locked, start, warnings, daemons: now.daemons?.map((d) => ({ ...d, memory: 0 })) ?? null }], stateCard);
			await Promise.all([...commands.children].map((card) => refreshers.get(card)?.()));
			reconcile(commands, now.commands ?? [], commandCard);
			reconcile(detached, now.detached ?? [], detachedCard);
			idle.hidden = Boolean(now.commands?.length);
			detachedHeading.hidden = !now.detached?.length;
		},
	};
}
