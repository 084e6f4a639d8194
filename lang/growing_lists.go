package lang

import (
	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// ArgumentOnlyGrows reports whether the one argument of the running builtin is a list that the
// script can change only by making it longer. A builtin that has read the same list before, at the
// same length, then need not read it again. Starlark itself cannot say whether a list has changed.
func ArgumentOnlyGrows(thread *starlark.Thread) bool {
	module, at := callOf(thread)
	return module != nil && module.growingLists[at]
}

// findGrowingLists notes such calls in a resolved file. Their argument is a variable that is given
// only new lists, and is otherwise only indexed, measured, looped over and added to.
func (m *Module) findGrowingLists(file *syntax.File) {
	unsafeMentions := map[*syntax.Ident]int{} // by the place that first binds the variable
	variableOf := func(x syntax.Node) *syntax.Ident {
		if name, ok := x.(*syntax.Ident); ok {
			if binding, ok := name.Binding.(*resolve.Binding); ok && binding.Scope < resolve.Global {
				return binding.First
			}
		}
		return nil
	}
	safe := func(x syntax.Expr) { unsafeMentions[variableOf(x)]-- }
	assigned := func(target syntax.Expr) {
		syntax.Walk(target, func(node syntax.Node) bool {
			if element, ok := node.(*syntax.IndexExpr); ok {
				unsafeMentions[variableOf(element.X)]++
			}
			return true
		})
	}
	var calls []*syntax.CallExpr
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Ident:
			unsafeMentions[variableOf(n)]++
		case *syntax.IndexExpr:
			safe(n.X)
		case *syntax.ForStmt:
			assigned(n.Vars)
			safe(n.X)
		case *syntax.ForClause:
			assigned(n.Vars)
			safe(n.X)
		case *syntax.AssignStmt:
			if assigned(n.LHS); n.Op == syntax.PLUS_EQ || n.Op == syntax.EQ && isNewList(n.RHS) {
				safe(n.LHS)
			}
		case *syntax.DotExpr:
			if n.Name.Name == "append" || n.Name.Name == "extend" {
				safe(n.X)
			}
		case *syntax.CallExpr:
			if _, isMethod := n.Fn.(*syntax.DotExpr); isMethod && len(n.Args) == 1 {
				calls = append(calls, n)
			} else if len(n.Args) == 1 && isCallOf(n, "len") && n.Fn.(*syntax.Ident).Binding.(*resolve.Binding).Scope > resolve.Global {
				safe(n.Args[0])
			}
		}
		return true
	})
	for _, call := range calls {
		v := variableOf(call.Args[0])
		m.growingLists[call.Lparen] = v != nil && unsafeMentions[v] == 1
	}
}

func isNewList(x syntax.Expr) bool {
	switch x.(type) {
	case *syntax.ListExpr, *syntax.Comprehension:
		return true
	}
	return false
}
