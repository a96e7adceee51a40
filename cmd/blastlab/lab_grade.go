package main

import (
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"blastlab/engine"
	"blastlab/engine/lesson/grade"
	"blastlab/engine/report"
)

func (c *labContext) gradeCommand() *cobra.Command {
	var out output
	var format string
	cmd := &cobra.Command{
		Use:   "grade FOLDER [LESSON...]",
		Short: "Mark a folder of hand-ins, by measuring each configuration again",
		Long: `Mark a folder of hand-ins. No stored result is trusted: each configuration and
attack is measured again. With no lesson named, it marks those that anyone worked on.

Exit status: 0 it ran, whatever the marks; 3 a step could not be measured here.`,
		Example: "  blastlab lab grade hand-ins exercise --format csv -o marks.csv",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if extension := strings.ToLower(filepath.Ext(out.file)); !cmd.Flags().Changed("format") && (extension == ".csv" || extension == ".json") {
				format = extension[1:]
			}
			if format != "csv" && format != string(report.Table) && format != string(report.JSON) {
				return &engine.InputError{Cause: "unknown format " + format, Cure: "use table, csv or json"}
			}
			course, named, err := c.course(args[1:]...)
			if err != nil {
				return err
			}
			bench, err := c.benchForStudents(cmd.Context())
			if err != nil {
				return err
			}
			sheet, err := grade.Folder(cmd.Context(), args[0], grade.Options{
				Course: course, Lessons: named, Bench: bench, AtOnce: runtime.NumCPU() + 1, Graded: c.noteGraded,
			})
			if err != nil {
				return err
			}
			if format == "csv" {
				err = out.write(c.app, func(w io.Writer, _ report.Options) error { return sheet.WriteCSV(w) })
			} else {
				out.format = report.Format(format)
				err = writeTextOrJSON(c.app, &out, sheet)
			}
			if unmeasured := sheet.Unmeasured(); err == nil && unmeasured != "" {
				c.notef("some marks are missing because they could not be measured here, first at %s", unmeasured)
				return exitStatus(exitLabFailed)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&format, "format", string(report.Table), "table, csv or json")
	complete(cmd, "format", func() []string { return []string{"table", "csv", "json"} })
	out.addFileFlag(cmd)
	c.addProviderFlag(c.app, cmd)
	return cmd
}

func (c *labContext) noteGraded(done, total int) {
	const every = 10
	if done%every == 0 && done < total {
		c.notef("graded %d of %d", done, total)
	}
}
