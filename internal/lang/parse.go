package lang

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.starlark.net/syntax"

	"commlab/internal/report"
)

var dialect = &syntax.FileOptions{
	Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true, LoadBindsGlobally: true,
}

// parse reads source as the next lines of the file at path.
func (m *Module) parse(env *Env, path, source string) (*syntax.File, error) {
	portion := syntax.FilePortion{Content: []byte(source), FirstLine: int32(len(m.lines[path])) + 1, FirstCol: 1}
	m.lines[path] = append(m.lines[path], strings.Split(strings.TrimSuffix(source, "\n"), "\n")...)
	if strings.ContainsRune(source, 0) { // the scanner would take it for the end
		return nil, fmt.Errorf("%s:%d: this is binary data, not a script", path, portion.FirstLine)
	}
	file, err := dialect.Parse(path, portion, 0)
	if mistake, ok := errors.AsType[syntax.Error](err); ok {
		return nil, pointAt(mistake, m.lines[path])
	} else if err != nil {
		return nil, err
	}
	if err := checkChains(file); err != nil {
		return nil, err
	}
	warnOfXor(env, file)
	return file, nil
}

// checkChains bounds a + b + c ... and the like. The parser reads those in a
// loop, so its own limit on nesting misses them, but every later pass recurses.
func checkChains(file *syntax.File) error {
	const longest = 100000
	depth, tooLong := 0, false
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			depth--
		} else if tooLong = tooLong || depth > longest; !tooLong {
			depth++
		}
		return !tooLong
	})
	if tooLong {
		return fmt.Errorf("%s: an expression or an if has more than %d links in a chain", file.Path, longest)
	}
	return nil
}

// pointAt adds to a syntax error its line, a mark under the place, and a hint.
func pointAt(mistake syntax.Error, lines []string) error {
	const longestShown = 200
	number, column := int(mistake.Pos.Line), int(mistake.Pos.Col)
	// The scanner may have read on past the end of the line that is at fault.
	if number > 1 && (number > len(lines) || column == 1 && strings.Contains(mistake.Msg, "got newline")) {
		number = min(number-1, len(lines))
		column = len(lines[number-1]) + 1
	}
	line := []rune(strings.ReplaceAll(lines[max(number, 1)-1], "\t", " "))
	// The parser often points past the token that it quotes.
	if quoted := strings.SplitN(mistake.Msg, "'", 3); len(quoted) == 3 && column > 0 && column <= len(line)+1 &&
		strings.HasSuffix(string(line[:column-1]), quoted[1]) {
		column -= len(quoted[1])
	}
	message := fmt.Sprintf("%s:%d:%d: syntax error: %s", mistake.Pos.Filename(), number, column, mistake.Msg)
	if len(line) > 0 && len(line) <= longestShown {
		indent := strings.Repeat(" ", min(max(column, 1)-1, len(line)))
		message += "\n  " + report.OneLine(string(line)) + "\n  " + indent + "^"
	}
	return errors.New(message + hintFor(syntaxHabits, withoutStrings(string(line))+"\n"+mistake.Msg))
}

// Completeness says whether interactive input can be run yet.
type Completeness int

const (
	Complete   Completeness = iota // or wrong in a way that more lines cannot mend
	InBlock                        // complete, but more indented lines may follow
	Unfinished                     // inside brackets or a string, or before a block's body
)

// Check tells how complete source is.
func Check(source string) Completeness {
	file, err := dialect.Parse("", source, 0)
	if mistake, ok := errors.AsType[syntax.Error](err); ok {
		// The scanner closes open blocks at the end, which is past the last line.
		if int(mistake.Pos.Line) > strings.Count(source, "\n") && !strings.Contains(mistake.Msg, "got newline") ||
			strings.Contains(mistake.Msg, "unexpected EOF") {
			return Unfinished
		}
	}
	if err != nil || len(file.Stmts) == 0 {
		return Complete
	}
	switch file.Stmts[len(file.Stmts)-1].(type) {
	case *syntax.DefStmt, *syntax.IfStmt, *syntax.ForStmt, *syntax.WhileStmt:
		return InBlock
	}
	return Complete
}

// LoneExpression is the text of source, without comments around it, if source
// is one expression.
func LoneExpression(source string) (expression string, ok bool) {
	file, err := dialect.Parse("", source, 0)
	if err != nil || len(file.Stmts) != 1 {
		return "", false
	}
	stmt, ok := file.Stmts[0].(*syntax.ExprStmt)
	if !ok {
		return "", false
	}
	start, end := stmt.Span()
	lines := strings.Split(source, "\n")[start.Line-1 : end.Line]
	// Some spans end before their closing bracket, so cut at the comment instead.
	last := lines[len(lines)-1]
	if i := strings.LastIndex(last, "#"); i >= 0 && utf8.RuneCountInString(last[:i]) >= int(end.Col)-1 {
		lines[len(lines)-1] = last[:i]
	}
	return strings.TrimRight(strings.Join(lines, "\n"), " \t;"), true
}
