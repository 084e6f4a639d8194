package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"commlab/internal/study"
)

func init() { register(runCommand) }

// runFlags are the flags that only run has.
type runFlags struct {
	store  string
	slurm  count
	sbatch []string
	share  string
}

func runCommand(o *options) *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run FILE [name=value ...]",
		Short: "Run a script",
		Long:  "Run a script. It reads each name=value with param(name, default).",
		Example: `  commlab run halo.star ranks=256 size=64KiB
  commlab run study.star --store points
  commlab run study.star --store points --slurm=32 --sbatch=--time=2:00:00`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("run needs a script; 'commlab examples' lists some")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{scriptSuffix[1:]}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(command *cobra.Command, args []string) error {
			store, err := flags.openStore(command, args)
			if err != nil {
				return err
			}
			err = o.execute(script{path: &args[0], parameters: args[1:], store: store})
			if store != nil && store.Share != nil && store.Share.Done {
				return nil
			}
			return err
		},
	}
	o.addInteractiveFlag(command)
	o.addLimitFlags(command)
	command.Flags().StringVar(&flags.store, "store", "", "keep each finished point of a sweep in `DIR`, and resume from there")
	command.Flags().Var(&flags.slurm, "slurm", "spread each sweep over a Slurm job array of `N` tasks; needs --store")
	command.Flags().StringArrayVar(&flags.sbatch, "sbatch", nil, "pass `OPTION` to sbatch; may be repeated")
	command.Flags().StringVar(&flags.share, "share", "", "compute one task's points, `SWEEP:TASK:OF`")
	command.Flags().Lookup("share").Hidden = true
	return command
}

// openStore gives nil without --store.
func (f runFlags) openStore(command *cobra.Command, args []string) (*study.Store, error) {
	switch given := command.Flags().Changed; {
	case given("slurm") && f.slurm == 0:
		return nil, usageError{errors.New("--slurm needs at least one task")}
	case given("sbatch") && !given("slurm"):
		return nil, usageError{errors.New("--sbatch needs --slurm=N")}
	case f.store == "" && (given("slurm") || given("share")):
		return nil, usageError{errors.New("--slurm needs --store DIR, a directory that all the nodes share")}
	case f.store == "":
		return nil, nil
	}
	store, err := study.OpenStore(f.store, args[1:])
	if err != nil {
		return nil, err
	}
	if f.share != "" {
		share := new(study.Share)
		if _, err := fmt.Sscanf(f.share, "%d:%d:%d", &share.Sweep, &share.Task, &share.Of); err != nil || share.Of < 1 {
			return nil, usageError{errors.New("--share wants SWEEP:TASK:OF")}
		}
		store.Share = share
	}
	if f.slurm > 0 {
		store.Cluster = &study.Slurm{Tasks: int(f.slurm), Options: f.sbatch}
		store.Cluster.Command, err = taskCommand(command, args)
	}
	return store, err
}

// taskCommand is this command line, as a task of the job array must run it.
func taskCommand(command *cobra.Command, args []string) (string, error) {
	program, err := os.Executable()
	words := append([]string{program, command.Name()}, args...)
	command.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"slurm", "sbatch", "interactive", "timeout"}, flag.Name) {
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	for i, word := range words {
		words[i] = shellQuote(word)
	}
	return strings.Join(words, " "), err
}
