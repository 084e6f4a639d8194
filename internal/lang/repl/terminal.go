package repl

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/chzyer/readline"

	"commlab/internal/report"
)

// A terminal edits lines, with history and completion.
type terminal struct {
	*keyboard
	editor *readline.Instance
	screen *os.File
}

func newTerminal(input *os.File, completer *completer) (*terminal, error) {
	// On Windows, readline's own streams translate the console's events and ANSI codes.
	keys, echo := io.Reader(input), readline.Stdout
	if runtime.GOOS == "windows" {
		keys = readline.Stdin
	}
	t := &terminal{keyboard: newKeyboard(keys), screen: os.Stdout}
	// Prompts stay on the screen when results go to a file.
	if report.StyleOf(os.Stdout).Width == 0 {
		t.screen, echo = os.Stderr, readline.Stderr
	}
	var err error
	t.editor, err = readline.NewEx(&readline.Config{
		Stdin:                  io.NopCloser(t.keyboard),
		Stdout:                 echo,
		HistoryFile:            historyFile(),
		HistoryLimit:           5000,
		HistorySearchFold:      true,
		DisableAutoSaveHistory: true,
		AutoComplete:           completer,
		FuncFilterInputRune:    completer.filterKey,
		FuncGetWidth:           func() int { return max(report.StyleOf(t.screen).Width, 20) },
		EOFPrompt:              "\n",
	})
	return t, err
}

func (t *terminal) close() {
	t.keyboard.close()
	t.editor.Close()
}

func (t *terminal) readLine(prompt string) (string, error) {
	style := report.StyleOf(t.screen)
	if style.Width > 0 && os.Getenv("TERM") != "dumb" && runtime.GOOS != "windows" {
		t.screen.WriteString(ansi.SetBracketedPasteMode)
		defer t.screen.WriteString(ansi.ResetBracketedPasteMode)
	}
	t.editor.SetPrompt(style.Accent(prompt))
	line, err := t.editor.Readline()
	if errors.Is(err, readline.ErrInterrupt) {
		return "", errCancelled
	}
	if strings.TrimSpace(line) != "" {
		// History is a convenience; a full disk must not end the session.
		_ = t.editor.SaveHistory(line)
	}
	return line, err
}
