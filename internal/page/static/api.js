// What the page asks of `termux-mcp page`. ../routes.d.ts has the types of each route.

// The address bar and the history should not keep the secret. Session storage belongs to this port and tab alone.
if (location.hash) sessionStorage.setItem('secret', location.hash.slice(1));
history.replaceState(null, '', '/');
addEventListener('hashchange', () => location.reload());

const AGAIN = 'Run “termux-mcp page” in Termux, and open the address that it prints.';

// Only the owner's own touch keeps the page alive, and not its polling.
let touched = true;
for (const event of ['pointerdown', 'keydown', 'wheel']) addEventListener(event, () => { touched = true; }, { passive: true });

/**
 * @param {string} route
 * @param {object} request
 */
async function post(route, request) {
	const secret = sessionStorage.getItem('secret');
	if (!secret || !/^\w+$/.test(secret)) throw new Error(`This address lacks its secret. ${AGAIN}`);
	const headers = { 'X-Secret': secret, 'X-Touched': String(touched) };
	touched = false;
	const response = await fetch(`/api/${route}`, { method: 'POST', headers, body: JSON.stringify(request) }).catch(() => {
		throw new Error(`This page has lost touch with Termux. It closes after 30 minutes without use. ${AGAIN}`);
	});
	if (response.status === 403) throw new Error(`The secret in this address is wrong or old. ${AGAIN}`);
	if (!response.ok) throw new Error(await response.text());
	return response;
}

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {Routes[Route][0]} request
 * @returns {Promise<Routes[Route][1]>}
 */
export async function ask(route, request) {
	const reply = await (await post(route, request)).json();
	if (reply.error) throw new Error(reply.error);
	return reply.result;
}

/**
 * An empty blob means that there is no picture.
 * @param {Picture} picture
 */
export const thumbnail = async (picture) => (await post('thumbnail', picture)).blob();
