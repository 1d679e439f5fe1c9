//! The `lvq` command.

fn main() -> std::process::ExitCode {
    lvqkit_cli::main(std::env::args_os().collect()).into()
}
