from eidcli.main import main

main(prog_name="eidcodec")
