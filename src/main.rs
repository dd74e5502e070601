fn main() -> std::process::ExitCode {
    konfig::main()
}
