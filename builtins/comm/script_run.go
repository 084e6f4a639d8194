package comm

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/internal/observe"
	"commlab/internal/sim"
	"commlab/lang"
	"commlab/lang/fold"
	"commlab/runtime"
)

// A ScriptRun makes a Starlark function the Program of each of a job's ranks.
//
// A rank's script runs on a worker, a coroutine that it keeps only while it is
// suspended. Most scripts run to their end at once, and one worker serves them all.
type ScriptRun struct {
	starlark.Callable
	env           *lang.Env
	platform      *runtime.Platform
	hasFaults     bool
	IsReal        bool
	Returns       []starlark.Value
	programs      []scriptProgram
	shards        []*scriptShard // each made by its first script
	exchanges     dataExchanges
	reducers      []reducer
	sharing       sharing
	InterruptedAt atomic.Pointer[string] // where Ctrl-C or a limit first found a script
}

// A scriptShard is shared by the scripts of one shard of the engine. They never run at the same time,
// so it needs no lock.
type scriptShard struct {
	idle     []*worker
	sites    [siteCacheSize]cachedSite
	op       runtime.Op
	slots    []int32
	requests []requestValue // not yet used
	methods  methodCache
	sizes    sizeCache
	phases   map[string]*runtime.Detail
	values   []int32 // scratch, of a shared script
}

// NewScriptRun checks that app can be called with a communicator.
func NewScriptRun(app starlark.Value) (*ScriptRun, error) {
	fn, ok := app.(starlark.Callable)
	if !ok {
		return nil, bind.BadArgument("app", fmt.Errorf("got %s, want a function of comm", app.Type()))
	}
	if f, ok := fn.(*starlark.Function); ok {
		if _, isLibrary := lang.LibrarySource(f); isLibrary && f.NumFreeVars() == 0 && firstParameter(f) != "comm" {
			return nil, bind.BadArgument("app", fmt.Errorf("%s makes an app, so call it first: %[1]s(...)", lang.Label(f)))
		}
	}
	return &ScriptRun{Callable: fn}, nil
}

func firstParameter(f *starlark.Function) (name string) {
	if f.NumParams() > 0 {
		name, _ = f.Param(0)
	}
	return name
}

func (s *ScriptRun) Prepare(env *lang.Env, job *runtime.Job) (cleanUp func(), err error) {
	if job.Ranks == 0 {
		return nil, errors.New("missing argument for ranks")
	}
	s.env, s.platform, s.hasFaults = env, &job.Platform, job.Faults != nil
	s.env.InRank, s.reducers = true, newReducers(env)
	s.Returns = make([]starlark.Value, job.Ranks)
	s.programs = make([]scriptProgram, job.Ranks)
	s.sharing.prepare(job.Ranks)
	s.shards = make([]*scriptShard, max(job.Cores, 1)*sim.MostShardsPerCore)
	job.Program = func(rank int) runtime.Program {
		if w := s.programs[rank].worker; w != nil {
			w.stop() // the rank was killed, and respawns
		}
		s.programs[rank] = scriptProgram{run: s}
		return &s.programs[rank]
	}
	return s.stopWorkers, nil
}

func (s *ScriptRun) stopWorkers() {
	for _, p := range s.programs {
		if p.worker != nil {
			p.worker.stop()
		}
	}
	for _, shard := range slices.DeleteFunc(s.shards, func(s *scriptShard) bool { return s == nil }) {
		for _, w := range shard.idle {
			w.stop()
		}
	}
	s.programs, s.shards, s.sharing.scripts = nil, nil, nil
}

// scriptProgram is one rank's script.
type scriptProgram struct {
	run    *ScriptRun
	worker *worker       // while it is suspended
	shared *sharedScript // if another rank's run of the script stands for this one's
}

// Fill implements runtime.Program.
func (p *scriptProgram) Fill(stream *runtime.Stream) (more bool) {
	shard := p.run.shards[stream.Shard()]
	if shard == nil {
		shard = new(scriptShard)
		p.run.shards[stream.Shard()] = shard
	}
	if p.worker == nil && p.shared == nil {
		if p.shared = p.run.findShared(stream, shard); p.shared != nil {
			p.shared.join(p.run, stream.Rank())
		}
	}
	if p.shared != nil {
		return p.shared.fill(stream, shard)
	}
	if p.worker == nil {
		if n := len(shard.idle) - 1; n >= 0 {
			p.worker, shard.idle = shard.idle[n], shard.idle[:n]
		} else {
			p.worker = p.run.newWorker()
		}
		p.worker.rank = &scriptRank{run: p.run, shard: shard, stream: stream, worker: p.worker, thread: p.worker.thread, respawns: stream.Respawns()}
	}
	w := p.worker
	if w.resume(); w.rank != nil {
		return true
	}
	const mostIdle = 4
	if p.worker = nil; len(shard.idle) < mostIdle && !w.cancelled {
		shard.idle = append(shard.idle, w)
	} else {
		w.stop()
	}
	return false
}

type worker struct {
	thread    *starlark.Thread
	rank      *scriptRank // nil between scripts
	resume    func() (struct{}, bool)
	yield     func(struct{}) bool
	stop      func()
	cancelled bool // its thread may have been cancelled, which is for good
}

// newInterpreter makes a worker that has no coroutine.
func (s *ScriptRun) newInterpreter() *worker {
	w, env := new(worker), *s.env
	env.Print = func(text string) { w.rank.addText(runtime.Print, text) }
	env.Warn = func(text string) { w.rank.addText(runtime.Warn, text) }
	w.thread = env.NewThread()
	fold.Enable(w.thread, w)
	return w
}

func (s *ScriptRun) newWorker() *worker {
	w := s.newInterpreter()
	w.resume, w.stop = iter.Pull(func(yield func(struct{}) bool) {
		w.yield = yield
		for ok := true; ok; ok = yield(struct{}{}) {
			w.cancelled = !w.rank.main()
			w.rank = nil
		}
	})
	return w
}

// A scriptRank is a running script's link to its rank.
type scriptRank struct {
	run             *ScriptRun
	shard           *scriptShard
	stream          *runtime.Stream
	worker          *worker
	thread          *starlark.Thread
	respawns        int
	ended           bool
	liveComms       int // besides the world
	warnedOfTag     bool
	streams, events int32         // made so far, on its GPU
	asked           *askedList    // nil until it first tests or chooses
	trial           *sharedScript // what this run of the script is to become, if it is a trial; see sharing.go

	// See loop_folding.go.
	variations, communications int
	openPasses                 int               // of nested loops that may yet fold
	collectiveCounts           []collectiveCount // since the outermost of those passes began
	countsBeforePass           int               // how many there were when the innermost began
}

// call runs the script.
func (r *scriptRank) call() (starlark.Value, error) {
	s := r.stream
	world := &commValue{rank: r, group: s.World(), ownRank: int32(s.Rank()), node: s.Node()}
	world.collectives = -r.respawns << 40 // so that a respawned rank joins no exchange from before its death
	lang.Communicated(r.thread)
	value, err := lang.Call(r.thread, r.run.Callable, starlark.Tuple{world}, nil)
	if err != nil && !r.ended && r.run.env.Context.Err() != nil {
		r.run.InterruptedAt.CompareAndSwap(nil, new(fmt.Sprintf("the script of rank %d was running at %s", s.Rank(), lang.LineOf(err))))
	}
	return value, err
}

// main runs the script for its rank, and reports whether it succeeded.
func (r *scriptRank) main() bool {
	s := r.stream
	value, err := r.call()
	if r.ended {
		return false // the run stopped it
	}
	r.ended, r.stream, r.worker, r.shard = true, nil, nil, nil
	if err == nil {
		err = lang.Freeze(value)
	}
	if err != nil && r.isRunaway(err) {
		s.Abort(err) // or every rank might take as long to fail
	}
	if err != nil {
		s.Add(&runtime.Op{Call: runtime.Fail, Detail: &runtime.Detail{Err: err}})
		return false
	}
	if isScalar(value) {
		s.ForgetStatuses()
	}
	r.run.Returns[s.Rank()] = value
	return true
}

// isScalar reports whether a value surely holds no other.
func isScalar(value starlark.Value) bool {
	switch value.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Float, starlark.String:
		return true
	}
	return false
}

// isRunaway reports whether the script failed by an endless loop, or in a large run by an endless
// recursion. Such an error ends the run at once. Any other waits until the simulation reaches it, so
// that what was printed before it shows.
func (r *scriptRank) isRunaway(err error) bool {
	const manyRanks, manyCalls = 64, 1000
	if failure, ok := err.(*starlark.EvalError); ok && len(failure.CallStack) > manyCalls && len(r.run.programs) > manyRanks {
		return true
	}
	limit := r.run.env.Limits.Steps
	return limit > 0 && r.thread.Steps > uint64(limit)
}

var (
	errStopped = errors.New("the run has stopped")
	errForeign = errors.New("this value belongs to another rank, or to a run that is over; a comm, a request or a buffer can be used only by the rank that made it")
)

// check makes sure that a call comes from the rank's own script.
func (r *scriptRank) check(c bind.Call) error {
	if c.Thread != r.thread || r.ended {
		return errForeign
	}
	return nil
}

// catchUp suspends the script until the simulation has carried out all of its operations.
func (r *scriptRank) catchUp() error {
	if r.ended {
		return errStopped
	}
	r.vary()
	return r.handOver()
}

// handOver is catchUp for a script that reads nothing of the simulation afterwards.
func (r *scriptRank) handOver() error {
	if !r.stream.Empty() && !r.worker.yield(struct{}{}) {
		r.ended = true
		return errStopped
	}
	return nil
}

// begin starts the operation of a call from the script. It is valid until the next begin.
func (r *scriptRank) begin(c bind.Call, kind runtime.Call) (op *runtime.Op, resultUnused bool) {
	site := r.site(c)
	op = &r.shard.op
	*op = runtime.Op{Call: kind, Site: site.site}
	return op, site.resultUnused
}

// largestTag is the least MPI_TAG_UB among libraries in wide use.
const largestTag = 1<<21 - 1

// warn gives a warning that names the script's current line.
func (r *scriptRank) warn(text string) {
	at := r.thread.DebugFrame(min(1, r.thread.CallStackDepth()-1)).Position()
	r.stream.Add(&runtime.Op{Call: runtime.Warn, Detail: &runtime.Detail{Text: fmt.Sprintf("%s:%d: %s", at.Filename(), at.Line, text)}})
}

// add hands an operation over, and waits if the script is too far ahead.
func (r *scriptRank) add(op *runtime.Op) (runtime.Receipt, error) {
	receipt := r.stream.Add(op)
	if r.asked != nil && !keepsAskedList(op.Call) {
		r.asked.isCurrent = false
	}
	if max(op.Tag, op.RecvTag) > largestTag && !r.warnedOfTag {
		r.warnedOfTag = true
		r.warn(fmt.Sprintf("a tag is over %d, past which real libraries such as Cray's MPI abort; MPI promises only 32767", largestTag))
	}
	if op.Call.IsMPI() || op.Duration > 0 {
		lang.Communicated(r.thread)
		r.communications++
	}
	if r.stream.Full() {
		return receipt, r.handOver()
	}
	return receipt, nil
}

// ask hands over an operation whose answer the script needs.
func (r *scriptRank) ask(op *runtime.Op) error {
	_, err := r.add(op)
	return cmp.Or(err, r.catchUp())
}

func (r *scriptRank) addText(kind runtime.Call, text string) {
	if r.ended {
		return
	}
	if _, err := r.add(&runtime.Op{Call: kind, Detail: &runtime.Detail{Text: text}}); err != nil {
		r.thread.Cancel(err.Error())
	}
}

const siteCacheSize = 256

type cachedSite struct {
	file         string
	line, column int32
	site         observe.Site
	resultUnused bool
}

// site identifies the script's line that made a call.
func (r *scriptRank) site(c bind.Call) *cachedSite {
	at := c.Thread.DebugFrame(min(1, c.Thread.CallStackDepth()-1)).Position()
	cached := &r.shard.sites[uint32(at.Line*7+at.Col)%siteCacheSize]
	if cached.line != at.Line || cached.column != at.Col || cached.file != at.Filename() {
		*cached = cachedSite{
			at.Filename(), at.Line, at.Col,
			r.stream.Site(runtime.Position{Path: at.Filename(), Line: int(at.Line)}), lang.ResultUnused(c.Thread),
		}
	}
	return cached
}
