package api

import "context"

// Ongoing is a quiet notification that stays until it is removed. It has one button.
type Ongoing struct {
	ID          string // a plain word; showing the same one again updates the notification
	Title, Text string
	Button      string
	// Action is the shell command that the button runs, in a fresh shell and without unlocking the phone.
	// Keep it constant: on the Play build, every button runs the first action that was ever registered.
	Action string
}

// Show shows or updates a notification. Android does not tell whether it let the notification appear.
func (c *Client) Show(ctx context.Context, n Ongoing) error {
	if err := checkText(n.Text); err != nil {
		return err
	}
	cmd, err := notify(Args{Title: n.Title, Text: n.Text})
	if err != nil {
		return err
	}
	cmd.argv = append(cmd.argv, "--id", n.ID, "--ongoing", "--alert-once", "--priority", "low",
		"--button1", n.Button, "--button1-action", n.Action)
	ctx, cancel := c.withinWait(ctx)
	defer cancel()
	return c.runSilent(ctx, cmd)
}

// Remove takes away the notification with this ID, if there is one.
func (c *Client) Remove(ctx context.Context, id string) error {
	ctx, cancel := c.withinWait(ctx)
	defer cancel()
	return c.runSilent(ctx, command{argv: []string{"termux-notification-remove", id}})
}
