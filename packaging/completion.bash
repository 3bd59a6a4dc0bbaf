# shellcheck shell=bash
# Completion for Bash, and for Zsh after `bashcompinit`. It asks the program for its words.
_tiltyard() {
  local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} typed=${COMP_WORDS[COMP_CWORD]} words
  local previous=${COMP_WORDS[COMP_CWORD - 1]}
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help | sed -nE '/^Subcommands:/,/^$/s/^  ([a-z]+) .*/\1/p')"
  elif [[ $typed == -* ]]; then
    words=$("$program" "$command" --help | sed -nE 's/^  (-h,)?(--[a-z-]+).*/\2/p')
  elif [[ $previous =~ ^--[a-z-]+$ ]]; then
    words=$("$program" "$command" --help | sed -nE "s/^  $previous [^ ]*\{([^}]*)\}.*/\1/p" | tr , ' ')
  fi
  # With no word to offer, the shell completes file names.
  # shellcheck disable=SC2207 # Zsh has no mapfile.
  COMPREPLY=($(compgen -W "${words:-}" -- "$typed"))
}
complete -o default -F _tiltyard tiltyard
