package protocol

import "net/http"

// A ticket lets the bridge send a call on a reused connection, which may have died unnoticed, without the risk
// that it runs twice. The daemon takes each ticket once. So if the bridge can still spend the ticket of a call that
// went unanswered, that call has not run and never will.
const (
	// TicketHeader holds a ticket to spend in a request, and the next ticket in the response.
	TicketHeader = "Termux-Mcp-Ticket"
	// NoTicket in that header asks for a first one.
	NoTicket = "none"
	// StatusSpent refuses a request, unread, whose ticket is spent or unknown.
	StatusSpent = http.StatusPreconditionFailed
)
