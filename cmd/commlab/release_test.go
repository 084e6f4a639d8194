package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestReleaseArchive builds for this system only, and without the profile: each other build would compile everything again.
func TestReleaseArchive(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("builds commlab again, and unpacks a tar archive")
	}
	for _, program := range []string{"sh", "tar", "sha256sum"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
	t.Parallel()
	directory := t.TempDir()
	outputIn(t, directory, "env", "GOFLAGS=-trimpath -pgo=off", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, filepath.Join(repository, "scripts", "release.sh"), "v1.2.3", "the archives")
	directory = filepath.Join(directory, "the archives")
	name := "commlab-v1.2.3-" + runtime.GOOS + "-" + runtime.GOARCH
	outputIn(t, directory, "sha256sum", "-c", "SHA256SUMS")
	outputIn(t, directory, "tar", "-xzf", name+".tar.gz")
	for _, file := range []string{"README.md", "docs/limits.md", "completions/commlab.bash"} {
		if contents, err := os.ReadFile(filepath.Join(directory, name, file)); len(contents) == 0 {
			t.Errorf("%s is missing or empty: %v", file, err)
		}
	}
	program := filepath.Join(directory, name, "commlab")
	if got := outputIn(t, directory, program, "--version"); !strings.Contains(got, "v1.2.3") {
		t.Errorf("the version is %s", got)
	}
	if got := outputIn(t, directory, program, "-e", `run(lambda comm: comm.rank, machine("myrinet"), 3).returns`); got != "[0, 1, 2]\n" {
		t.Errorf("a run gives %s", got)
	}
}
