package tools

import (
	"context"
	"path/filepath"

	"termux-mcp/internal/policy"
	"termux-mcp/session"
)

func terminalTools() []tool {
	return []tool{
		define("terminal_execute", anything, "Run a shell command in the current folder and wait for its end.", (*Box).terminalExecute),
		define("terminal_read_file", reads, "Read lines of a text file; the first 100 without a range.", (*Box).terminalRead),
		define("terminal_write_file", changes, "Create or replace a text file, making its folders.", (*Box).writeFile),
		define("terminal_edit_file", changes, "Apply replacements in order, each to the result of the one before. "+
			"Each old_str must appear exactly once. All land or none.", (*Box).terminalEdit),
		define("terminal_list_dir", reads, "List a folder.", (*Box).listDir),
		define("terminal_mkdir", adds, "Make a folder and its parents.", (*Box).makeDir),
		define("terminal_copy", changes, "Copy a file or folder.", (*Box).copyPath),
		define("terminal_move", changes, "Move or rename a file or folder.", (*Box).movePath),
		define("terminal_delete", changes, "Delete a file, folder or link.", (*Box).terminalDelete),
		define("terminal_search_files", reads, "Find files by name below a folder.", (*Box).terminalSearch),
		define("terminal_cd", adds, "Change the current folder of the terminal_* tools.", (*Box).terminalCd),
		define("terminal_pwd", reads, "Show the current folder of the terminal_* tools.", (*Box).terminalPwd),
		define("terminal_env", reads, "List environment variables, secrets masked.", (*Box).getEnv),
	}
}

type cwdResult struct {
	Cwd string `json:"cwd" doc:"The current folder"`
}

type cdArgs struct {
	pathArg
}

func (a cdArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: a.Path.list()}
}

func (b *Box) terminalCd(ctx context.Context, a cdArgs) (cwdResult, error) {
	dir := filepath.Clean(string(a.Path))
	if err := session.CheckDir(dir); err != nil {
		return cwdResult{}, err
	}
	b.terminalDirs.Store(clientOf(ctx).Name, dir)
	return cwdResult{dir}, nil
}

func (b *Box) terminalPwd(ctx context.Context, _ touchesNothing) (cwdResult, error) {
	return cwdResult{b.startDir(ctx)}, nil
}

// inTerminalDir makes a call start in its client's current folder. That is read once, here, so that
// a terminal_cd beside the call cannot make it run in another folder than the guard has judged.
func (b *Box) inTerminalDir(ctx context.Context) context.Context {
	caller := callerOf(ctx)
	if dir, chosen := b.terminalDirs.Load(caller.Client.Name); chosen {
		caller.dir = dir.(string)
	}
	return WithCaller(ctx, caller)
}
