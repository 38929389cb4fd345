fn doubled (text: String, times: i64) -> String = if times == 0 then text else doubled (text + text) (times - 1);

fn main (times: i64) -> String = doubled "x" times;
