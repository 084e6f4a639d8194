package lang

import (
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"commlab/internal/hint"
	"commlab/lang/fold"
)

// compile rewrites a file for live globals and compiles it. If open is set, as
// in the REPL, a function may use a name that later input will define.
func (m *Module) compile(file *syntax.File, open bool) (*starlark.Program, error) {
	isDeclared := func(string) bool { return true }
	if err := resolve.File(file, isDeclared, isDeclared); err != nil {
		return nil, err
	}
	uses := m.findUses(file, m.lines[file.Path])
	if err := m.checkDefined(file, uses, open); err != nil {
		return nil, err
	}
	m.findGrowingLists(file)
	fold.Rewrite(file)
	prologue := guardOperators(file)
	file.Stmts = append(prologue, redirectAssignments(file.Stmts)...)
	for _, use := range uses {
		// A library function that calls itself must not wait for itself to load.
		if !m.assigned[use.name.Name] && !(m.embedded && file.Path == use.name.Name+extension) {
			if builtin := m.interpreter.builtin(use.name.Name); builtin != nil {
				m.values[hidden+use.name.Name] = builtin
			}
		}
		use.name.Name = hidden + use.name.Name
	}
	return starlark.FileProgram(file, isDeclared)
}

// A use is a mention of a global or a builtin.
type use struct {
	name       *syntax.Ident
	inFunction bool
}

// findUses lists the uses in a resolved file, and records its functions and bare calls.
func (m *Module) findUses(file *syntax.File, lines []string) []use {
	var uses []use
	var visit func(root syntax.Node, enclosing []*functionInfo)
	visitFunction := func(node syntax.Node, fn *resolve.Function, enclosing []*functionInfo) {
		info := &functionInfo{source: excerpt(lines, node)}
		m.functions[fn.Pos] = info
		for _, param := range fn.Params {
			visit(param, enclosing)
		}
		for _, stmt := range fn.Body {
			visit(stmt, append(slices.Clip(enclosing), info))
		}
		slices.Sort(info.reads)
		info.reads = slices.Compact(info.reads)
	}
	visit = func(root syntax.Node, enclosing []*functionInfo) {
		syntax.Walk(root, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.LoadStmt:
				return false
			case *syntax.ExprStmt:
				if call, ok := node.X.(*syntax.CallExpr); ok {
					m.bareCalls[call.Lparen] = true
				}
			case *syntax.DefStmt:
				visitFunction(node, node.Function.(*resolve.Function), enclosing)
				return false
			case *syntax.LambdaExpr:
				visitFunction(node, node.Function.(*resolve.Function), enclosing)
				return false
			case *syntax.Ident:
				if binding, ok := node.Binding.(*resolve.Binding); ok && binding.Scope >= resolve.Global {
					uses = append(uses, use{node, len(enclosing) > 0})
					for _, info := range enclosing {
						info.reads = append(info.reads, node.Name)
					}
				}
			}
			return true
		})
	}
	visit(file, nil)
	return uses
}

// checkDefined reports a name that nothing defines, before anything runs.
func (m *Module) checkDefined(file *syntax.File, uses []use, open bool) error {
	inFile := map[string]bool{}
	for _, binding := range file.Module.(*resolve.Module).Globals {
		inFile[binding.First.Name] = true
	}
	for _, use := range uses {
		name := use.name.Name
		if inFile[name] || m.Get(name) != nil || open && use.inFunction {
			continue
		}
		message := "undefined: " + name
		if advice := missingNames[name]; advice != "" {
			message += hintPrefix + advice
		} else if nearest := hint.Nearest(name, append(boundNames(file), m.Names()...)); nearest != "" && nearest != name {
			message += " (did you mean " + nearest + "?)"
		}
		return syntax.Error{Pos: use.name.NamePos, Msg: message}
	}
	return nil
}

func boundNames(file *syntax.File) []string {
	var names []string
	syntax.Walk(file, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Ident); ok {
			if binding, ok := name.Binding.(*resolve.Binding); ok && binding.First != nil {
				names = append(names, name.Name)
			}
		}
		return true
	})
	return names
}

// redirectAssignments makes top-level statements assign to the module.
func redirectAssignments(stmts []syntax.Stmt) []syntax.Stmt {
	var result []syntax.Stmt
	// A def or a load can only bind a plain name, which is then copied.
	publish := func(name *syntax.Ident) {
		result = append(result, assignment(redirect(name), identAt(name.NamePos, name.Name)))
	}
	for _, stmt := range stmts {
		result = append(result, stmt)
		switch stmt := stmt.(type) {
		case *syntax.AssignStmt:
			stmt.LHS = redirect(stmt.LHS)
		case *syntax.ForStmt:
			stmt.Vars, stmt.Body = redirect(stmt.Vars), redirectAssignments(stmt.Body)
		case *syntax.WhileStmt:
			stmt.Body = redirectAssignments(stmt.Body)
		case *syntax.IfStmt:
			stmt.True, stmt.False = redirectAssignments(stmt.True), redirectAssignments(stmt.False)
		case *syntax.DefStmt:
			publish(stmt.Name)
		case *syntax.LoadStmt:
			for _, name := range stmt.To {
				publish(name)
			}
		}
	}
	return result
}

// redirect turns each name x in the target of an assignment into $$.x.
func redirect(target syntax.Expr) syntax.Expr {
	switch target := target.(type) {
	case *syntax.Ident:
		at := target.NamePos
		return &syntax.DotExpr{X: identAt(at, selfKey), Dot: at, NamePos: at, Name: identAt(at, target.Name)}
	case *syntax.ParenExpr:
		target.X = redirect(target.X)
	case *syntax.TupleExpr:
		redirectEach(target.List)
	case *syntax.ListExpr:
		redirectEach(target.List)
	}
	return target
}

func redirectEach(targets []syntax.Expr) {
	for i, target := range targets {
		targets[i] = redirect(target)
	}
}

func identAt(at syntax.Position, name string) *syntax.Ident {
	return &syntax.Ident{NamePos: at, Name: name}
}

func assignment(target, value syntax.Expr) syntax.Stmt {
	return &syntax.AssignStmt{OpPos: syntax.Start(target), Op: syntax.EQ, LHS: target, RHS: value}
}
