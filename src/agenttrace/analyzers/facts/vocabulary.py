"""Everyday words: those that carry no meaning, and those that mean nearly the same."""

STOP_WORDS = """
a an the this that these those it its it's they them their there here i me my we us our you your he
she his her is are was were be been being am do does did done has have had having will would shall
should can could may might must of to in on at by for from with without into onto over under as and
or but nor if then than so also too very not no yes any all each some both either other another such
same own just only still yet now already about around roughly approximately what which who whom
whose when where why how whether much many s t d ll re ve m don doesn isn aren didn won please find
get give tell look up out report say list determine identify provide include including let know want
like see use using used go going make take well per via exactly exact based according while after
before between within during through because since however one ones something anything thing etc e g
"""

CHINESE_STOP_WORDS = """
的 了 吗 呢 吧 啊 是否 能否 有无 有没有 是 在 和 与 及 以及 或 或者 并且 而 但 也 请 帮我
给出 我们 你们 我 你 您 他 她 它 这 那 该 把 被 查询 查一下 查明 查 找出 找 告诉 列出 说明
一下 多少 多久 什么 怎么 如何 哪些 哪 几 可以 已经 已 需要 根据 没有
"""

# One meaning a line. A word stands for the first on its line, so that paraphrases and translations match.
SYNONYMS = """
price cost fee fare charge tariff pricing priced premium 价格 价钱 费用 票价 售价 单价 收费 报价 多少钱 金额
pay paid payment payable owe payout 支付 付款 缴纳 缴费
refund reimburse reimbursement repay 退款 退费 报销
deposit 押金 定金 保证金
penalty fine surcharge 赔偿 赔 违约金 罚款 滞纳金
discount rebate saving 折扣 优惠
total overall altogether sum aggregate 总计 合计 总共 总额 一共
maximum max cap capped ceiling limit limited allowance quota exceed 上限 最高 最多 最大 限额 封顶
minimum min least floor 下限 最低 最少 至少 最小
average mean avg 平均
deadline cutoff due until expire expiry lapse close shut end finish 截止 最晚 最迟 到期 失效 关门 停止 结束
valid validity 有效期 有效
open opening 开放 开门 营业 办公
start begin began commence 开始 起始
depart departure leave dep takeoff 出发 发车 起飞
arrive arrival arr land reach eta 到达 抵达
deliver delivery 送达 配送 交货 交付 到货
ship shipping dispatch postage 发货 运费
cancel cancellation terminate termination 解约 取消 解除 终止
renew renewal extend extension 续约 续期 延期
book booking reserve reservation appointment 预约 预订
confirm confirmation 确认
latest newest recent 最新
old previous former prior earlier 原来 之前
remain remaining left spare 剩余 还剩
stock inventory 库存 现货
available availability vacant 可用
require requirement need necessary mandatory prerequisite 要求 必须
allow permit permitted eligible eligibility qualify entitled 允许 资格
approve approval consent permission authorise authorize authorisation authorization 批准 审批 同意 许可
forbid prohibit ban banned 禁止 不得
exclude exclusion exception except exempt exemption 除外 例外
cover coverage 覆盖 承保
warranty guarantee 保修 质保
lose lost loss discard dropped missing 丢失 损失
fail failure error fault faulty defect defective broken 失败 故障 错误
fix fixed patch patched resolve resolved remedy 修复 解决
cause reason responsible culprit blame source 原因 导致
affect affected impact 影响
outage downtime incident disruption 中断 宕机
delay delayed late overdue 延误 延迟 逾期
increase rise rose grow grew growth raise 增长 上涨 增加
decrease fall fell decline reduce reduction lower 下降 减少
revenue sales turnover 营收 收入 销售额
profit earnings 利润
salary wage 工资 薪资
staff employee headcount workforce 员工
customer client 客户
attendance crowd spectator attendee 观众
capacity seats 容量
weight weigh heavy 重量
height tall 高度
width wide 宽度
depth deep 深度
length 长度
distance far 距离
temperature temp 温度
dose dosage 剂量
quantity qty 数量
interest 利率 利息
tax vat 税率
address location located 地址 地点 位置
phone telephone tel hotline 电话 热线
owner owned assignee assigned 负责人
contact 联系人
supplier vendor 供应商
version ver 版本
licence license licensed 许可证
baggage luggage bag suitcase 行李
vehicle car 车辆
child children kid 儿童
adult 成人
pet dog cat 宠物
wheelchair accessible accessibility 轮椅 无障碍
buy bought purchase 购买
sell sold seller 出售
send sent post mail submit submission 提交 寄出
write written writing 书面
notice notify notification 通知
apply application 申请
register registration enrol enroll enrolment enrollment 报名 注册
frequency often every interval headway 频率 间隔
hour hourly 小时
day daily 每天 每日
week weekly 每周
month monthly 每月
year yearly annual annually annum 每年 年度
monday mon 周一 星期一
tuesday tue tues 周二 星期二
wednesday wed 周三 星期三
thursday thu thur thurs 周四 星期四
friday fri 周五 星期五
saturday sat 周六 星期六
sunday sun 周日 星期日 星期天
january jan
february feb
march mar
april apr
june jun
july jul
august aug
september sep sept
october oct
november nov
december dec
retention retain keep kept 保留
respond response reply 回复
loan borrow lend 借阅
direct nonstop 直飞 直达
share percentage percent proportion 比例 占比
time 时间 几点 时候
date 日期
"""
