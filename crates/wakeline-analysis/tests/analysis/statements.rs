//! Cost exports, as providers write them and as people save them again.

use wakeline_analysis::calibration::{MAX_STATEMENT_BYTES, Period, Statement, StatementError, read_total};

const EXPECTED: &str = "2026-12-01 to 2026-12-28: 1237.25";

fn december(from: u8, to: u8) -> Period {
    let day = |day: u8| format!("2026-12-{day:02}").parse().unwrap();
    Period::try_new(day(from), day(to)).unwrap()
}

fn read(bytes: impl AsRef<[u8]>) -> String {
    let describe = |statement: Statement| {
        let days = statement.days().map(|(from, to)| format!("{from} to {to}: ")).unwrap_or_default();
        format!("{days}{}", statement.total(december(1, 31)).unwrap())
    };
    Statement::parse(bytes.as_ref()).map_or_else(|error| error.to_string(), describe)
}

#[test]
fn reads_the_columns_of_anthropics_export() {
    let file = "usage_date_utc,model,workspace,context_window,token_type,cost_usd,list_price_usd,cost_type
2026-12-01,Claude Sonnet 4.6,Total,≤ 200k,output,1234.50,1300.00,token
2026-12-28,--,Default,--,--,2.75,,web_search\n";
    assert_eq!(read(file), EXPECTED);
    let total = |period| Statement::parse(file.as_bytes()).unwrap().total(period).map(|usd| usd.to_string());
    assert_eq!([december(2, 28), december(2, 27)].map(total), [Some("2.75".into()), None]);
}

#[test]
fn reads_the_columns_of_openais_export() {
    let file = "start_time,end_time,start_time_iso,end_time_iso,amount_value,amount_currency,line_item
1796083200,1796169600,2026-12-01T00:00:00,2026-12-02T00:00:00,1234.500000000000000000000000000000,usd,\"gpt-5.4, input\"
1796169600,1796256000,2026-12-02T00:00:00+00:00,2026-12-03T00:00:00+00:00,0E-6176,usd,\"gpt-5.4, cached input\"
1796169600,1796256000,2026-12-02T00:00:00+00:00,2026-12-03T00:00:00+00:00,275E-2,usd,\"gpt-5.4, output\"
1798416000,1798502400,2026-12-28T00:00:00,2026-12-29T00:00:00,,,\n";
    assert_eq!([read(file), read(file.replace("start_time_iso", "other"))], [EXPECTED; 2]);
}

#[test]
fn a_file_saved_again_gives_the_same_total() {
    for file in [
        "\u{feff}Date,Cost (USD)\r\n2026-12-01,\"$1,234.50\"\r\n2026-12-28, $2.75 \r\n",
        "date;cost\n01.12.2026;1.234,50 $\n28.12.2026;2,75 $\nSumme;1.237,25 $\n",
        "DATE\tAMOUNT\r12/1/26 0:00\t1 234,5\r12/28/26 0:00\t2,750\r",
        "Cost\nDecember, all keys\n\nday,cost\n,\n1 Dec 2026,1'234.50\n\nday,cost\n28-Dec-2026,2.75 USD\nExported by Ada",
        "sep=;\ndate;cost\n01/12/2026;1234.5\n28/12/2026;2.75\n;1237.25\n",
        "date,cost,model\n2026/12/01,1234.5,\"a,\nb\"\n2026/12/02,,\n2026/12/28,2.75,b\n,1237.25,Grand total\n",
    ] {
        assert_eq!(read(file), EXPECTED, "{file}");
    }
    let wide = "\u{feff}date\tcost\n2026-12-01\t1234.5\n2026-12-28\t2.75".encode_utf16();
    assert_eq!(read(wide.flat_map(u16::to_le_bytes).collect::<Vec<_>>()), EXPECTED);
    assert_eq!(read("model,cost\na,1234.5\nb,2.75\nTOTAL:,1237.25\n,1237.25"), "1237.25");
}

#[test]
fn what_could_be_misread_is_refused_with_its_line() {
    for (file, message) in [
        ("date;cost\n\n2026-12-01;1,234", "line 3: `1,234` can be read in two ways. Write 1234 or 1.2340"),
        (
            "date;cost\n2026-12-01;1,5\n2026-12-02;1.5",
            "line 3: the decimal mark is `.` here, and `,` on line 2",
        ),
        ("date,cost\n01/12/2026,1", "line 2: `01/12/2026` could have the day or the month first"),
        ("date,cost\n2026-12-01,1\n2026-02-30,1", "line 3: `2026-02-30` is not a date"),
        ("date,cost\n2026-12-01,1,50", "line 2: the header has 2 columns, and this row 3"),
        ("date,model,cost\n2026-12-01,a", "line 2: the header has 3 columns, and this row 2"),
        ("date,cost\n2026-12-01,1\n,5", "line 3: this amount has no date or label"),
        ("date,cost\n2026-12-01,(5.00)", "line 2: `(5.00)` is negative"),
        ("date,cost\n2026-12-01,€5", "line 2: `€5` is not an amount in US dollars"),
        ("date,cost\n2026-12-01,1e99", "line 2: `1e99` is not an amount"),
        ("date,cost,currency\n2026-12-01,5,EUR", "line 2: the currency is `EUR`"),
        ("date,cost,key\n2026-12-01,5,\"a\n2026-12-02,5,b", "line 2: a quotation mark opens here"),
        ("date,model,cost\n2026-12-01,a,", "line 2: the cost is empty"),
        ("model,cost\na,1\nb,", "line 3: the cost is empty"),
        ("date,cost,amount\n2026-12-01,5,6", "line 1: several columns could be the cost"),
        ("date,input_tokens\n2026-12-01,5", "it has no cost column"),
        ("", "it has no cost column"),
        ("date,cost\n", "it has no rows"),
    ] {
        assert!(read(file).starts_with(message), "{file}: {}", read(file));
    }
    assert_eq!(Statement::parse(&vec![b'\n'; MAX_STATEMENT_BYTES + 1]), Err(StatementError::TooLarge));
}

#[test]
fn a_typed_total_is_read_like_a_cell() {
    for text in ["1234.5", "$1,234.50", "1.234,50 USD", "US$ 1 234,5"] {
        assert_eq!(read_total(text).unwrap().to_string(), "1234.5");
    }
    assert!(["1,234", "", "-5", "12,34,5", "five"].iter().all(|text| read_total(text).is_err()));
}
