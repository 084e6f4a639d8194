package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"commlab/internal/formats/native"
	"commlab/internal/formats/trace"
	"commlab/internal/table"
)

func init() { register(recordCommand) }

const recorderName = "libcommlab-record.so"

type recordFlags struct {
	output, mpicc      string
	buildOnly, cpuTime bool
}

func recordCommand(o *options) *cobra.Command {
	var f recordFlags
	command := &cobra.Command{
		Use:   "record [-o TRACE] -- COMMAND...",
		Short: "Record the MPI calls of a real program, for replay",
		Long: `Builds a recording library with your mpicc, and runs the command with it preloaded.
The program needs no change. The trace is a directory with a file for each rank.`,
		Example: `  commlab record -o app.trace -- mpirun -n 16 ./app
  commlab record -o app.trace --build-only       print what to set in a batch job
  commlab -e 'run(replay("app.trace"), machine("slingshot"))'`,
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, job []string) error {
			switch {
			case f.buildOnly && len(job) > 0:
				return usageError{errors.New("--build-only runs no command")}
			case !f.buildOnly && len(job) == 0:
				return usageError{errors.New("give the command to record, as in: commlab record -- mpirun -n 4 ./app")}
			case runtime.GOOS != "linux":
				return errors.New("recording needs Linux; a trace that was made there replays anywhere")
			}
			env, end := o.begin()
			defer end()
			err := o.record(env.Context, job, f)
			return cmp.Or(context.Cause(env.Context), err)
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&f.output, "output", "o", "app.trace", "the trace's `DIRECTORY`; an earlier trace there is replaced")
	flags.StringVar(&f.mpicc, "mpicc", "", mpiccUsage)
	flags.BoolVar(&f.buildOnly, "build-only", false, "only build the library, and print the variables to set")
	flags.BoolVar(&f.cpuTime, "cpu-time", false, "measure compute by a rank's CPU time, for more ranks than cores")
	return command
}

func (o *options) record(ctx context.Context, job []string, f recordFlags) error {
	launcher := ""
	if len(job) > 0 {
		launcher = job[0]
		if _, err := exec.LookPath(launcher); err != nil {
			return fmt.Errorf("cannot run %s: %w", launcher, errors.Unwrap(err))
		}
	}
	directory, err := filepath.Abs(f.output)
	if err != nil {
		return err
	}
	keep, restore, err := makeTraceDirectory(directory, f.buildOnly)
	if err != nil {
		return err
	}
	// The library goes with the trace, which is where all nodes can reach.
	recorder := native.Recorder{Library: filepath.Join(directory, recorderName), Trace: directory, CPUClock: f.cpuTime}
	if !native.CanPreload(recorder.Library) {
		elsewhere, err := os.MkdirTemp("", "commlab-")
		if err != nil {
			return errors.Join(err, restore())
		}
		if recorder.Library = filepath.Join(elsewhere, recorderName); !f.buildOnly {
			defer os.RemoveAll(elsewhere)
		}
		o.console.Warn("LD_PRELOAD cannot hold a path with a space or a colon, so the library is in " + elsewhere + ", which other nodes may not see")
	}
	if err := native.BuildRecorder(ctx, cmp.Or(f.mpicc, native.Compiler(launcher)), recorder.Library); err != nil {
		return errors.Join(err, restore())
	}
	if f.buildOnly {
		return errors.Join(keep(), o.console.Print(batchInstructions(recorder)))
	}
	command := recorder.Command(ctx, job)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	failure := command.Run()
	if failure != nil {
		failure = fmt.Errorf("%s failed: %w", launcher, failure)
	}
	if ranks, _ := fs.Glob(os.DirFS(directory), "rank-*"); len(ranks) == 0 {
		nothing := errors.New("nothing was recorded, as no process got through MPI_Init under the recorder; the program must link MPI dynamically")
		return errors.Join(cmp.Or(failure, nothing), restore())
	}
	return errors.Join(os.Remove(recorder.Library), keep(), o.describeRecording(f.output), failure)
}

// makeTraceDirectory makes an empty directory. An earlier trace is moved aside
// until keep deletes it, or restore puts it back.
func makeTraceDirectory(directory string, mustBeNew bool) (keep, restore func() error, err error) {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return func() error { return nil }, func() error { return os.RemoveAll(directory) }, os.MkdirAll(directory, 0o777)
	}
	for _, entry := range entries {
		if trace.IsRecordingFile(entry.Name()) && mustBeNew {
			return nil, nil, fmt.Errorf("%s holds a trace already; delete it, or choose another name with -o", directory)
		}
		if !trace.IsRecordingFile(entry.Name()) && entry.Name() != recorderName {
			err = fs.ErrExist
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s exists and is not a trace; choose another name with -o", directory)
	}
	aside, err := os.MkdirTemp(filepath.Dir(directory), filepath.Base(directory)+".earlier-")
	if err != nil {
		return nil, nil, err
	}
	move := func(from, to string) (err error) {
		for _, entry := range entries {
			err = cmp.Or(err, os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
		}
		return err
	}
	keep = func() error { return os.RemoveAll(aside) }
	restore = func() error {
		_ = os.Remove(filepath.Join(directory, recorderName)) // it may not have been built
		return cmp.Or(move(aside, directory), os.Remove(aside))
	}
	return keep, restore, move(directory, aside)
}

func batchInstructions(recorder native.Recorder) string {
	lines := []string{"# Set these in the job, before its launcher. One job fills the trace."}
	var exported []string
	for _, v := range recorder.Environment() {
		lines, exported = append(lines, "export "+v.Name+"="+shellQuote(v.Value)), append(exported, "-x "+v.Name)
	}
	return strings.Join(append(lines, "# srun and MPICH's mpiexec pass them on. Give Open MPI's mpirun: "+strings.Join(exported, " ")), "\n")
}

// describeRecording reads the trace back. The job's output has stdout to itself.
func (o *options) describeRecording(path string) error {
	t, err := trace.OpenRecording(context.Background(), path)
	if err != nil {
		return err
	}
	o.warnAll(t.Warnings)
	fmt.Fprintf(os.Stderr, "commlab: recorded %s calls of %d ranks; a script replays them with run(replay(%q), machine(...))\n",
		table.Count.Format(float64(t.Calls)), t.Ranks(), path)
	return t.SaveSites()
}
