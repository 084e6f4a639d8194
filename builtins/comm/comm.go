// Package comm is MPI as a rank's script sees it: communicators, requests, buffers and faults.
// A [ScriptRun] runs the script of each rank, and turns its calls into operations for the
// runtime.
//
// Only the root package, commlab, is a supported Go API.
package comm

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/lang/symbolic"
	"commlab/mpi"
	"commlab/runtime"
)

var commPage = &bind.Page{Name: "comm", Title: "Communicators", Intro: "An app is a function of `comm`, a communicator whose methods follow mpi4py's names. " +
	"Messages have a size in bytes, and no contents. Where the app's control flow depends on a message, `data=` attaches a value to it, which can no longer be changed afterwards. " +
	"Any call that takes a size also takes a buffer from `comm.buffer`."}

var commClass = bind.NewClass[*commValue](commPage, "comm")

// A commValue is one rank's handle on a communicator.
type commValue struct {
	bind.Immutable
	rank    *scriptRank
	group   *mpi.Group
	number  int32 // for Op.Comm
	ownRank int32 // the rank within it
	node    int
	grid    *cartGrid // nil unless Cartesian
	// neighborhood is nil until a graph is made, or a grid's neighbours are first needed.
	neighborhood *neighborhood

	methods []*starlark.Builtin // already bound to it; see Attr
	freed   bool
	frozen  bool // other ranks may read it, so Attr must not change it

	collectives int // called so far
	children    int // communicators made from it
}

func (v *commValue) Type() string        { return "comm" }
func (v *commValue) AttrNames() []string { return commClass.AttrNames() }
func (v *commValue) String() string {
	if v.rank.trial != nil {
		return v.rank.trial.rank.String()
	}
	return fmt.Sprintf("<comm %s: rank %d of %d>", v.group.Name, v.ownRank, v.group.Size)
}

func (v *commValue) Attr(name string) (starlark.Value, error) {
	return v.boundMethod(name, func() (starlark.Value, error) { return commClass.Attr(v, name) })
}

// boundMethod is a method that has been bound before, or else what lookUp gives.
func (v *commValue) boundMethod(name string, lookUp func() (starlark.Value, error)) (starlark.Value, error) {
	for _, method := range v.methods {
		if method.Name() == name {
			return method, nil
		}
	}
	value, err := lookUp()
	// Binding a method allocates, and loops call the same few again and again. The
	// list is searched in order, so it is kept short.
	const mostKept = 8
	if method, ok := value.(*starlark.Builtin); ok && !v.frozen && len(v.methods) < mostKept {
		v.methods = append(slices.Grow(v.methods, mostKept-len(v.methods)), method)
	}
	return value, err
}

func (v *commValue) Freeze() {
	if !v.frozen {
		v.frozen = true
	}
}

type commBody = func(*commValue, bind.Call) (starlark.Value, error)

func commMethod(d bind.Doc, body commBody) { commClass.Method(d, ownRankOnly(body)) }

func foldingCommMethod(d bind.Doc, body commBody) { commClass.Folding().Method(d, ownRankOnly(body)) }

// ownRankOnly refuses a call from any script but that of the communicator's rank.
func ownRankOnly(body commBody) commBody {
	return func(v *commValue, c bind.Call) (starlark.Value, error) {
		if err := v.rank.check(c); err != nil {
			return nil, err
		}
		if v.freed {
			return nil, fmt.Errorf("the communicator %s has been freed", v.group.Name)
		}
		return body(v, c)
	}
}

// inApp makes an example of the body of an app, run on so many ranks.
func inApp(ranks int, body ...string) string {
	example := "def app(comm):\n"
	for _, line := range body {
		example += "    " + line + "\n"
	}
	return example + fmt.Sprintf("\nr = run(app, machine(\"ideal\"), ranks = %d)\nprint(r.time, r.returns)", ranks)
}

func init() {
	bind.Constant(commPage, bind.Doc{Signature: "ANY_SOURCE", Help: "As the source of a receive or a probe, matches every rank.", Example: "print(ANY_SOURCE)"}, starlark.MakeInt(mpi.AnySource))
	bind.Constant(commPage, bind.Doc{Signature: "ANY_TAG", Help: "As the tag of a receive or a probe, matches every tag.", Example: "print(ANY_TAG)"}, starlark.MakeInt(mpi.AnyTag))
	bind.Constant(commPage, bind.Doc{Signature: "PROC_NULL", Help: "MPI's null process, for a neighbour that is not there. A send to it or a receive from it completes at once.",
		Example: inApp(1, "comm.send(PROC_NULL, 8)")}, starlark.MakeInt(mpi.ProcNull))

	commClass.Folding().Attribute(bind.Doc{Signature: "rank", Help: "This rank's number in the communicator, from 0.", Example: inApp(2, "return comm.rank")},
		func(v *commValue) (starlark.Value, error) {
			if v.rank.trial != nil {
				return v.rank.trial.rank, nil
			}
			return starlark.MakeInt(int(v.ownRank)), nil
		})
	commClass.Folding().Attribute(bind.Doc{Signature: "size", Help: "The number of ranks in the communicator.", Example: inApp(2, "return comm.size")},
		func(v *commValue) (starlark.Value, error) { return starlark.MakeInt(int(v.group.Size)), nil })
	commClass.Folding().Attribute(bind.Doc{Signature: "node", Help: "The number of this rank's node in the machine.", Example: inApp(2, "return comm.node")},
		func(v *commValue) (starlark.Value, error) {
			v.rank.abandonTrial()
			return starlark.MakeInt(v.node), nil
		})
}

// begin starts an operation on the communicator.
func (v *commValue) begin(c bind.Call, kind runtime.Call) (op *runtime.Op, resultUnused bool) {
	op, resultUnused = v.rank.begin(c, kind)
	op.Comm = v.number
	return op, resultUnused
}

// toRank accepts a rank of the communicator.
func (v *commValue) toRank(value starlark.Value) (int32, error) {
	n, err := bind.ToInteger(value)
	if err == nil && (n < 0 || n >= int64(v.group.Size)) {
		err = fmt.Errorf("got %d, but the ranks of %s are 0 to %d", n, v.group.Name, v.group.Size-1)
	}
	return int32(n), err
}

// toPeer accepts a rank, PROC_NULL, or if wild ANY_SOURCE, which is then the default.
func (v *commValue) toPeer(value starlark.Value, wild bool) (int32, error) {
	if value == nil {
		return mpi.AnySource, nil
	}
	if n, ok := value.(*symbolic.Int); ok {
		return v.rank.trial.openPeer(n), nil
	}
	n, err := bind.ToInteger(value)
	switch {
	case err != nil:
		return 0, err
	case 0 <= n && n < int64(v.group.Size), n == mpi.ProcNull, n == mpi.AnySource && wild:
		return int32(n), nil
	}
	_, err = v.toRank(value)
	return 0, fmt.Errorf("%w; wrap around with %% comm.size, or use PROC_NULL for no peer", err)
}
