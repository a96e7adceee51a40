package config

import "blastlab/engine/config/internal/project"

// RepositoryOf returns the top of the git repository that holds the absolute path dir, or else dir.
func RepositoryOf(dir string) string { return project.Repository(dir) }
