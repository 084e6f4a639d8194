// Package native builds and launches the C code that runs on a user's own
// machine: the probe, a benchmark for calibration, and the recorder, a library
// that is preloaded into an MPI program. Both are compiled there, by the user's
// mpicc, since MPI libraries share no binary interface.
package native

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed probe recorder
var sources embed.FS

// ProbeSource is the probe's one C file.
func ProbeSource() []byte {
	source, _ := sources.ReadFile("probe/probe.c")
	return source
}

// BuildProbe compiles the probe into the executable at output.
func BuildProbe(ctx context.Context, mpicc, output string) error {
	return build(ctx, mpicc, "probe", output)
}

// BuildRecorder compiles the recorder into the shared library at output.
func BuildRecorder(ctx context.Context, mpicc, output string) error {
	return build(ctx, mpicc, "recorder", output, "-shared", "-fPIC", "-fvisibility=hidden", "-ldl", "-lpthread")
}

// build compiles beside output, so that an earlier output is replaced whole.
// mpicc may be followed by flags of the user's. Errors leave the scratch paths out.
func build(ctx context.Context, mpicc, program, output string, flags ...string) error {
	compiler := strings.Fields(mpicc)
	if _, err := exec.LookPath(mpicc); err == nil || len(compiler) == 0 {
		compiler = []string{mpicc}
	}
	if _, err := exec.LookPath(compiler[0]); err != nil {
		return fmt.Errorf("cannot find the MPI compiler %q; load your MPI module, or name the compiler with --mpicc", compiler[0])
	}
	scratch, err := os.MkdirTemp(filepath.Dir(output), ".commlab-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", output, errors.Unwrap(err))
	}
	defer os.RemoveAll(scratch)
	folder, _ := fs.Sub(sources, program)
	if err := os.CopyFS(scratch, folder); err != nil {
		return err
	}
	draft := filepath.Join(scratch, program)
	arguments := append(compiler[1:], "-std=gnu99", "-O2", "-o", draft)
	names, _ := fs.Glob(folder, "*.c")
	for _, name := range names {
		arguments = append(arguments, filepath.Join(scratch, name))
	}
	if said, err := exec.CommandContext(ctx, compiler[0], append(arguments, flags...)...).CombinedOutput(); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return fmt.Errorf("%s could not build the %s (%w):\n%s", mpicc, program, err, strings.TrimSpace(string(said)))
	}
	if err := os.Rename(draft, output); err != nil {
		return fmt.Errorf("cannot write %s: %w", output, errors.Unwrap(err))
	}
	return nil
}

// Compiler is the mpicc to use where the user names none: $MPICC, or the one
// that was installed with the launcher, or the one on the PATH.
func Compiler(launcher string) string {
	if named := os.Getenv("MPICC"); named != "" {
		return named
	}
	if path, err := exec.LookPath(launcher); err == nil && isLauncher(path) {
		// Debian tells its MPIs apart by a suffix, as in mpirun.mpich.
		suffix := strings.Replace(filepath.Ext(path), ".hydra", ".mpich", 1)
		for _, name := range []string{"mpicc" + suffix, "mpicc"} {
			if sibling, err := exec.LookPath(filepath.Join(filepath.Dir(path), name)); err == nil {
				return sibling
			}
		}
	}
	return "mpicc"
}

func isLauncher(path string) bool {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name == "mpirun" || name == "mpiexec" || name == "orterun"
}
