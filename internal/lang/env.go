// Package lang is commlab's dialect of Starlark. It is handed its builtins.
//
// An [Interpreter] runs files and REPL input in a [Module], whose globals are
// live: a function sees later changes to them, as in Python. Every thread
// carries an [Env], its way to the outside world. [Isolate] makes functions
// safe to call from many goroutines, as ranks and sweep points are.
package lang

import (
	"context"
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"commlab/internal/report"
	"commlab/internal/study"
)

// An Env is what a thread knows of the world. To change one, copy it.
type Env struct {
	// Context ends at Ctrl-C, a timeout or the memory limit; its cause says which.
	Context context.Context
	// Print writes text and a newline to the script's output.
	Print func(text string)
	// Warn tells the user of something doubtful. A repeated warning is dropped.
	Warn func(text string)
	// Progress replaces the status line, and "" removes it. It is nil if nobody watches.
	Progress func(status string)
	// Style suits the script's output.
	Style  report.Style
	Limits Limits
	// Cores is how many cores a run or a sweep may use.
	Cores int
	// InRank is set for the threads of a run's ranks.
	InRank bool
	// Params are the name=value arguments of the command line.
	Params *Params
	// Store keeps the points of sweeps. It is nil without --store, and within a point.
	Store *study.Store
	// Transcript is the REPL's input so far, as a script. It is nil outside the REPL.
	Transcript func() string

	isolated bool // globals are frozen copies already
}

// silentEnv has no output and no limits.
func silentEnv() *Env {
	return &Env{Context: context.Background(), Print: func(string) {}, Warn: func(string) {}}
}

const (
	envKey = "env"
	// A call or a loop iteration counts ten steps, and every 64th looks at the limits.
	stepsPerCheck = 10
	stepsPerPoll  = 64 * stepsPerCheck
)

// NewThread makes a thread that stops when the context ends or it passes a
// limit. It needs no cleaning up. The caller may replace its Print.
func (env *Env) NewThread() *starlark.Thread {
	thread := &starlark.Thread{Print: printToEnv, OnMaxSteps: poll}
	thread.SetLocal(envKey, env)
	thread.SetMaxExecutionSteps(1) // so that poll sees every check
	return thread
}

// EnvOf is the Env that made the thread.
func EnvOf(thread *starlark.Thread) *Env { return thread.Local(envKey).(*Env) }

// ErrInterrupted is the cause of a context that Ctrl-C ended.
var ErrInterrupted = errors.New("interrupted")

// Blame makes err match the cause of the context's end, if it has ended. A
// cancelled thread keeps only the cause's text.
func (env *Env) Blame(err error) error {
	if cause := context.Cause(env.Context); cause != nil && err != nil {
		return nested{cause: err, stop: cause}
	}
	return err
}

// Communicated restarts a rank's count towards [Limits].Steps.
func Communicated(thread *starlark.Thread) { thread.Steps %= stepsPerPoll }

func printToEnv(thread *starlark.Thread, text string) { EnvOf(thread).Print(text) }

func poll(thread *starlark.Thread) {
	if thread.Steps%stepsPerPoll >= stepsPerCheck && !alarm.Load() {
		return
	}
	env := EnvOf(thread)
	switch limits := env.Limits; {
	case env.Context.Err() != nil:
		thread.Cancel(context.Cause(env.Context).Error())
	case limits.Depth > 0 && thread.CallStackDepth() > limits.Depth:
		thread.Cancel(fmt.Sprintf("calls are nested more than %d deep; if the recursion does end, raise --max-depth", limits.Depth))
	case env.InRank && limits.Steps > 0 && thread.Steps > uint64(limits.Steps):
		thread.Cancel(fmt.Sprintf("the rank ran %d steps without communicating; if the loop does end, raise --max-steps", limits.Steps))
	}
}

// Call is starlark.Call, except that a Go panic becomes an error. Use it at
// the top of each goroutine that runs a script.
func Call(thread *starlark.Thread, fn starlark.Value, args starlark.Tuple, kwargs []starlark.Tuple) (result starlark.Value, err error) {
	defer recoverAsError(&err)
	return starlark.Call(thread, fn, args, kwargs)
}

func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v (at %s)", cause, panicSite())
	}
}
