// What the routes in routes.go take and give, for the script's type check. Go sends an empty list as null.

type List<T> = T[] | null;
type Empty = Record<string, never>;

interface Routes {
	now: [Empty, Now];
	output: [{ id: string; bytes: number }, { stdout: string; stderr: string; cut: boolean; running: boolean }];
	kill: [{ id: string }, List<Command>];
	lock: [Empty, { ended: List<Command>; detached: List<Detached> }];
	unlock: [Empty, boolean];
	activity: [{ calls: number }, { bursts: List<Burst>; more: boolean; limited: boolean }];
	change: [{ id: string }, { pictures: List<Picture>; diffs: List<{ path: string; text: string }>; groups: List<Group> }];
	undo: [
		{ id: string; since: boolean; dry_run?: boolean; force?: boolean; newest?: string },
		{ changes: number; groups: List<Group>; conflict: boolean; newest: string; stale: boolean; note: string },
	];
	trash: [Empty, Trash];
	'empty-trash': [Empty, Trash];
	access: [Empty, { tokens: List<Token>; apps: string[] }];
	'add-token': [
		{ name: string; everything: boolean; folders: string[]; read_only: boolean; hours: number; dry_run?: boolean },
		{ token: Token; warnings: List<string>; secret: string },
	];
	revoke: [{ name: string }, Empty];
	connect: [{ app: string; address: string; token: string }, { text: string; advice: List<string> }];
}

interface Now {
	daemons: List<Daemon>;
	locked: boolean;
	commands: List<Command>;
	detached: List<Detached>;
	warnings: List<string>;
	start: string;
	revision: string;
}
interface Daemon { port: number; version: string; started: string; memory: number; addresses: List<{ host: string; kind: string }> }
interface Command { id: string; client: string; command: string; started: string; service?: string; restarts?: number }
interface Detached { pid: number; command: string }
interface Trash { bytes: number; partial: boolean }
interface Token { name: string; scope: string; last_used?: string; expires?: string; expired: boolean }
interface Picture { change: string; step: number; inside: string; name: string }
interface Group { title: string; lines: string[]; more: number }
interface Burst { who: string; from: string; to: string; title: string; rows: Row[]; pictures: List<Picture>; first_change: string; changes: number }
interface Row {
	time: string;
	title: string;
	command?: string;
	caveat?: string;
	lines?: string[];
	outcome?: string;
	failed?: boolean;
	session?: string;
	change?: string;
	undone?: boolean;
}

/** One of the three screens. Its elements stay, and refresh brings them up to date. */
interface View { elements: Element[]; refresh(now: Now): Promise<void> }
