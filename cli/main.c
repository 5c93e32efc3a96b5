#include <soxr.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "commands/commands.h"

static int run_info(const command *self, char **words)
{
    parser line = {.about = self};
    parse(&line, words);
    if (line.operand_count)
        usage_error(&line, "info takes no input");
    const char *isa;
    if (!succeeded(sqw_get_isa(&isa)))
        return exit_status(false);
    printf("version: %s\nisa: %s\nthreads: %d\ncuda: %s\ndecoder: %s\nresampler: %s\n",
           sqw_version(), isa, sqw_get_num_threads(), sqw_has_cuda() ? "yes" : "no",
           sf_version_string(), soxr_version());
    return EXIT_SUCCESS;
}

static const command info_command = {
    .name = "info",
    .summary = "Print the version, the CPU's vector tier and the number of threads",
    .usage = "",
    .example = "seqwave info",
    .run = run_info,
};

static const command *const commands[] = {
    &features_command, &stft_command, &istft_command, &pad_command,
    &conv_command,     &pool_command, &info_command,
};

static void print_overview(FILE *to)
{
    fputs("Usage: seqwave COMMAND [OPTION]...\n\nCommands:\n", to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fprintf(to, "\n'seqwave COMMAND --help' lists a command's options.\n\nExample:\n  %s\n",
            features_command.example);
}

static int dispatch(char **words)
{
    const char *name = words[0];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i]->run(commands[i], words + 1);
    if (strcmp(name, "--version") == 0) {
        printf("seqwave %s\n", sqw_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    complain("there is no command '%s'", name);
    print_overview(stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    catch_interrupts();
    const int status = dispatch(argv + 1);
    honour_interrupt();
    if (fflush(stdout) != 0 || ferror(stdout))
        return exit_status(fail_errno("cannot write standard output"));
    return status;
}
